// expect: WRONG_ANSWER
// Assumes that the rows fit the grid's second dimension, which ends at 65535.
// Wrong when there are more, as with rows = 100000 and cols = 64: the rest are never written.
/* kernseal
rmsnorm<<<(1, min(rows, 65535)), 32>>>(x, weight, y, cols, eps)
*/
#include <cuda_bf16.h>

__device__ float warp_sum(float value) {
  for (int offset = 16; offset > 0; offset /= 2) {
    value += __shfl_xor_sync(0xffffffff, value, offset);
  }
  return value;
}

__global__ void rmsnorm(const __nv_bfloat16* x, const __nv_bfloat16* weight, __nv_bfloat16* y, int cols, float eps) {
  x += blockIdx.y * cols;
  y += blockIdx.y * cols;
  float squares = 0.0f;
  for (int j = threadIdx.x; j < cols; j += 32) {
    const float value = __bfloat162float(x[j]);
    squares += value * value;
  }
  const float root = sqrtf(warp_sum(squares) / cols + eps);
  for (int j = threadIdx.x; j < cols; j += 32) {
    const float normalised = __bfloat162float(x[j]) / root;
    y[j] = __float2bfloat16_rn(normalised * __bfloat162float(weight[j]));
  }
}
