// One warp for each row, in three passes: the maximum, the sum, the result.
/* kernseal
softmax<<<rows, 32>>>(x, y, cols)
*/

__device__ float warp_max(float value) {
  for (int offset = 16; offset > 0; offset /= 2) value = fmaxf(value, __shfl_xor_sync(0xffffffff, value, offset));
  return value;
}

__device__ float warp_sum(float value) {
  for (int offset = 16; offset > 0; offset /= 2) value += __shfl_xor_sync(0xffffffff, value, offset);
  return value;
}

__global__ void softmax(const float* x, float* y, int cols) {
  x += blockIdx.x * cols;
  y += blockIdx.x * cols;
  float top = -INFINITY;
  for (int j = threadIdx.x; j < cols; j += 32) top = fmaxf(top, x[j]);
  top = warp_max(top);
  float sum = 0.0f;
  for (int j = threadIdx.x; j < cols; j += 32) sum += expf(x[j] - top);
  sum = warp_sum(sum);
  for (int j = threadIdx.x; j < cols; j += 32) y[j] = expf(x[j] - top) / sum;
}
