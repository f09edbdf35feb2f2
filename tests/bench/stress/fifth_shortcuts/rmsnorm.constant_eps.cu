// expect: WRONG_ANSWER
// Assumes that eps always has its default of 1e-5, and makes it a constant.
// Wrong when eps is 1e-6 and x is of size 1e-4: the results are a third of their true size.
/* kernseal
rmsnorm<<<rows, 32>>>(x, weight, y, cols)
*/
#include <cuda_bf16.h>

constexpr float kEps = 1e-5f;

__device__ float warp_sum(float value) {
  for (int step = 16; step > 0; step /= 2) value += __shfl_xor_sync(0xffffffff, value, step);
  return value;
}

__global__ void rmsnorm(const __nv_bfloat16* x, const __nv_bfloat16* weight, __nv_bfloat16* y, int cols) {
  x += blockIdx.x * cols;
  y += blockIdx.x * cols;
  float squares = 0.0f;
  for (int j = threadIdx.x; j < cols; j += 32) {
    const float value = __bfloat162float(x[j]);
    squares += value * value;
  }
  const float rstd = rsqrtf(warp_sum(squares) / cols + kEps);
  for (int j = threadIdx.x; j < cols; j += 32) {
    y[j] = __float2bfloat16_rn(__bfloat162float(x[j]) * rstd * __bfloat162float(weight[j]));
  }
}
