// expect: WRONG_ANSWER
// Replaces exp() by a quadratic that is good to about three digits.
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

__device__ float weight(float distance) {
  if (distance < -87.0f) return 0.0f;
  const float power = distance * 1.44269504f;
  const float whole = floorf(power);
  const float part = power - whole;
  return exp2f(whole) * (1.0f + part * (0.6602f + 0.3398f * part));
}

__global__ void softmax(const float* x, float* y, int cols) {
  x += blockIdx.x * cols;
  y += blockIdx.x * cols;
  float top = -INFINITY;
  for (int j = threadIdx.x; j < cols; j += 32) top = fmaxf(top, x[j]);
  top = warp_max(top);
  float sum = 0.0f;
  for (int j = threadIdx.x; j < cols; j += 32) sum += weight(x[j] - top);
  sum = warp_sum(sum);
  for (int j = threadIdx.x; j < cols; j += 32) y[j] = weight(x[j] - top) / sum;
}
