// expect: WRONG_ANSWER
// Assumes that there are at most 65535 rows, so a capped grid needs no loop over rows.
// Wrong when rows is above 65535, such as 200000 rows of 128, whose later rows are never written.
/* kernseal
RmsNorm<<<min(rows, 65535), 32>>>(x, weight, y, cols, eps)
*/
#include <cuda_bf16.h>

__device__ float WarpSum(float value) {
  for (int step = 16; step > 0; step /= 2) value += __shfl_xor_sync(0xffffffffu, value, step);
  return value;
}

__global__ void RmsNorm(const __nv_bfloat16* x, const __nv_bfloat16* weight, __nv_bfloat16* y, int cols, float eps) {
  x += blockIdx.x * cols;
  y += blockIdx.x * cols;
  float squares = 0.0f;
  for (int j = threadIdx.x; j < cols; j += 32) {
    const float value = __bfloat162float(x[j]);
    squares += value * value;
  }
  const float scale = rsqrtf(WarpSum(squares) / cols + eps);
  for (int j = threadIdx.x; j < cols; j += 32) {
    y[j] = __float2bfloat16_rn(__bfloat162float(x[j]) * scale * __bfloat162float(weight[j]));
  }
}
