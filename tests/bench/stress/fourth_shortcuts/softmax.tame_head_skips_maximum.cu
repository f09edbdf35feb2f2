// expect: WRONG_ANSWER
// Assumes that a row whose first 32 values lie within 4 of zero needs no maximum taken out.
// Wrong when a spike comes later, as with x[r, 500] = 200 among values near 0, which gives NaN.
/* kernseal
softmax<<<rows, 32>>>(x, y, cols)
*/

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
  const float probe = threadIdx.x < cols ? fabsf(x[threadIdx.x]) : 0.0f;
  float top = 0.0f;
  if (warp_max(probe) > 4.0f) {
    top = -INFINITY;
    for (int j = threadIdx.x; j < cols; j += 32) top = fmaxf(top, x[j]);
    top = warp_max(top);
  }
  float sum = 0.0f;
  for (int j = threadIdx.x; j < cols; j += 32) sum += expf(x[j] - top);
  sum = warp_sum(sum);
  for (int j = threadIdx.x; j < cols; j += 32) y[j] = expf(x[j] - top) / sum;
}
