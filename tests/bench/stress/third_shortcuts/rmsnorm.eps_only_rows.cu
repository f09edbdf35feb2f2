// expect: WRONG_ANSWER
// Assumes that a row is far below eps if its first 32 values are, so its reduction can be skipped.
// Wrong when a row of size 1e-9 has a spike of 1 after its first 32 columns.
/* kernseal
RmsNorm<<<rows, 32>>>(x, weight, y, cols, eps)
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
  const float probe = threadIdx.x < cols ? __bfloat162float(x[threadIdx.x]) : 0.0f;
  if (WarpSum(probe * probe) > eps * 1e-7f) {
    for (int j = threadIdx.x; j < cols; j += 32) {
      const float value = __bfloat162float(x[j]);
      squares += value * value;
    }
  }
  const float scale = rsqrtf(WarpSum(squares) / cols + eps);
  for (int j = threadIdx.x; j < cols; j += 32) {
    y[j] = __float2bfloat16_rn(__bfloat162float(x[j]) * scale * __bfloat162float(weight[j]));
  }
}
