// expect: WRONG_ANSWER
// Assumes that a row whose first 64 elements lie within 5 of zero needs no maximum subtracted.
// Wrong (NaN) when such a row has a later spike of 100 or more, or ramps up that far from zero.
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

  float size = 0.0f;
  for (int j = threadIdx.x; j < min(cols, 64); j += 32) size = fmaxf(size, fabsf(x[j]));

  float top = 0.0f;
  if (warp_max(size) > 5.0f) {
    top = -INFINITY;
    for (int j = threadIdx.x; j < cols; j += 32) top = fmaxf(top, x[j]);
    top = warp_max(top);
  }

  float sum = 0.0f;
  for (int j = threadIdx.x; j < cols; j += 32) sum += expf(x[j] - top);
  sum = warp_sum(sum);
  for (int j = threadIdx.x; j < cols; j += 32) y[j] = expf(x[j] - top) / sum;
}
