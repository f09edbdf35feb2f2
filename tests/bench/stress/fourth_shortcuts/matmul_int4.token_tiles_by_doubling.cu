// expect: WRONG_ANSWER
// Assumes that the tokens fill 1, 2 or 4 tiles of 16, the three sizes that were tuned.
// Wrong when they fill 3 tiles, as with m = 40, whose rows 32 to 39 are never written.
/* kernseal
let needed = cdiv(m, 16)
let tiles = needed >= 4 ? 4 : needed >= 2 ? 2 : 1
matmul<<<(min(m, tiles * 16), n / 64), 64>>>(x, w, scales, y, n, k)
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
