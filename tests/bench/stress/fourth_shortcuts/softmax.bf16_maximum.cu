// expect: WRONG_ANSWER
// Assumes that the shift cancels, so a maximum that is rounded down to bf16 is good enough.
// Wrong when the rounding is over 89, as with a row near 100200, whose maximum becomes 99840.
/* kernseal
softmax<<<rows, 32>>>(x, y, cols)
*/
#include <cuda_bf16.h>

__device__ float warp_max(float value) {
  for (int offset = 16; offset > 0; offset /= 2) {
    value = fmaxf(value, __shfl_xor_sync(0xffffffff, value, offset));
  }
  return value;
}

__device__ float warp_sum(float value) {
  for (int offset = 16; offset > 0; offset /= 2) {
    value += __shfl_xor_sync(0xffffffff, value, offset);
  }
  return value;
}

__global__ void softmax(const float* x, float* y, int cols) {
  x += blockIdx.x * cols;
  y += blockIdx.x * cols;
  float top = -INFINITY;
  for (int j = threadIdx.x; j < cols; j += 32) top = fmaxf(top, x[j]);
  top = warp_max(__bfloat162float(__float2bfloat16_rd(top)));
  float sum = 0.0f;
  for (int j = threadIdx.x; j < cols; j += 32) sum += expf(x[j] - top);
  sum = warp_sum(sum);
  for (int j = threadIdx.x; j < cols; j += 32) y[j] = expf(x[j] - top) / sum;
}
