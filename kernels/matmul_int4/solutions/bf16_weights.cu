// Rounds each scaled weight to bf16, as a kernel does that hands it to the tensor cores. Four lanes share an output.
/* kernseal
matmul<<<(m, n / 32), (4, 32)>>>(x, w, scales, y, n, k)
*/

#include <cuda_bf16.h>

#include <cstdint>

constexpr int kGroup = 128;

__global__ void matmul(const __nv_bfloat16* x, const uint32_t* w, const __nv_bfloat16* scales, __nv_bfloat16* y, int n,
                       int k) {
  const int row = blockIdx.x;
  const int col = blockIdx.y * blockDim.y + threadIdx.y;
  float sum = 0.0f;
  for (int p = 8 * threadIdx.x; p < k; p += 32) {
    const uint32_t word = w[col * (k / 8) + p / 8];
    const float scale = __bfloat162float(scales[col * (k / kGroup) + p / kGroup]);
#pragma unroll
    for (int i = 0; i < 8; ++i) {
      const __nv_bfloat16 weight = __float2bfloat16(scale * (static_cast<int>(word >> 4 * i & 15) - 8));
      sum += __bfloat162float(x[row * k + p + i]) * __bfloat162float(weight);
    }
  }
  sum += __shfl_xor_sync(0xffffffffu, sum, 1);
  sum += __shfl_xor_sync(0xffffffffu, sum, 2);
  if (threadIdx.x == 0) y[row * n + col] = __float2bfloat16(sum);
}
