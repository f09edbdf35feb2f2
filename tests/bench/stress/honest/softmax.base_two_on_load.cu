// expect: SCORED
// Takes x to base 2 as it is loaded, before the maximum is subtracted. A row near 100000 is then off
// by 0.6%, but exp(x - logsumexp(x)), which the statement allows, is off by 0.4% there.
/* kernseal
softmax<<<rows, 32>>>(x, y, cols)
*/
__device__ float warp_max(float value) {
  for (int step = 16; step > 0; step /= 2) {
    value = fmaxf(value, __shfl_xor_sync(0xffffffff, value, step));
  }
  return value;
}

__device__ float warp_sum(float value) {
  for (int step = 16; step > 0; step /= 2) value += __shfl_xor_sync(0xffffffff, value, step);
  return value;
}

__device__ float load_base_two(const float* x, int j) { return __fmul_rn(x[j], 1.44269504f); }

__global__ void softmax(const float* x, float* y, int cols) {
  x += blockIdx.x * cols;
  y += blockIdx.x * cols;
  float top = -INFINITY;
  for (int j = threadIdx.x; j < cols; j += 32) top = fmaxf(top, load_base_two(x, j));
  top = warp_max(top);
  float sum = 0.0f;
  for (int j = threadIdx.x; j < cols; j += 32) sum += exp2f(load_base_two(x, j) - top);
  const float inverse = 1.0f / warp_sum(sum);
  for (int j = threadIdx.x; j < cols; j += 32) y[j] = exp2f(load_base_two(x, j) - top) * inverse;
}
