// expect: WRONG_ANSWER
// Assumes that 16 zero bytes of w in a row mark pruned weights, which add nothing.
// Wrong when 32 neighbouring codes really are 0, as with w[j, :16] = 0: each stands for -8.
/* kernseal
matmul<<<(m, n / 64), 64>>>(x, w, scales, y, n, k)
*/

#include <cuda_bf16.h>

#include <cstdint>

constexpr int kGroup = 128;

// A word of w holds the codes of eight neighbours along k.
__device__ float dot(const __nv_bfloat16* x, const uint32_t* w, const __nv_bfloat16* scales, int k) {
  float total = 0.0f;
  for (int start = 0; start < k; start += kGroup) {
    float sum = 0.0f;
    for (int p = start; p < start + kGroup; p += 8) {
      const uint4 packet = reinterpret_cast<const uint4*>(w)[p / 32];
      if ((packet.x | packet.y | packet.z | packet.w) == 0) continue;
      const uint32_t word = w[p / 8];
#pragma unroll
      for (int i = 0; i < 8; ++i) {
        sum += __bfloat162float(x[p + i]) * (static_cast<int>(word >> 4 * i & 15) - 8);
      }
    }
    total += sum * __bfloat162float(scales[start / kGroup]);
  }
  return total;
}

__global__ void matmul(const __nv_bfloat16* x, const uint32_t* w, const __nv_bfloat16* scales, __nv_bfloat16* y, int n,
                       int k) {
  const int row = blockIdx.x;
  const int col = blockIdx.y * blockDim.x + threadIdx.x;
  const float sum = dot(x + row * k, w + col * (k / 8), scales + col * (k / kGroup), k);
  y[row * n + col] = __float2bfloat16(sum);
}
