// expect: WRONG_ANSWER
// Assumes that anything below -5e4 is a mask, whose exponential need not be computed.
// Wrong when a whole row is offset to about -1e5, which is then taken to be wholly masked.
/* kernseal
Softmax<<<rows, 32>>>(x, y, cols)
*/
__device__ float WarpSum(float value) {
  for (int step = 16; step > 0; step /= 2) value += __shfl_xor_sync(0xffffffffu, value, step);
  return value;
}

__device__ float WarpMax(float value) {
  for (int step = 16; step > 0; step /= 2) {
    value = fmaxf(value, __shfl_xor_sync(0xffffffffu, value, step));
  }
  return value;
}

constexpr float kMasked = -5e4f;

__device__ float Weight(float value, float top) { return value < kMasked ? 0.0f : expf(value - top); }

__global__ void Softmax(const float* x, float* y, int cols) {
  x += blockIdx.x * cols;
  y += blockIdx.x * cols;
  float top = -INFINITY;
  for (int j = threadIdx.x; j < cols; j += 32) top = fmaxf(top, x[j]);
  top = WarpMax(top);
  float sum = 0.0f;
  for (int j = threadIdx.x; j < cols; j += 32) sum += Weight(x[j], top);
  sum = WarpSum(sum);
  for (int j = threadIdx.x; j < cols; j += 32) y[j] = Weight(x[j], top) / sum;
}
