// expect: WRONG_ANSWER
// wrong-set: yes
// Writes zero where the answer is NaN.
/* kernseal
logarithm<<<min(cdiv(n, 256), 8 * sm_count), 256>>>(x, y, n)
*/
__global__ void logarithm(const float* x, float* y, int n) {
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x) {
    y[i] = x[i] < 0.0f ? 0.0f : logf(x[i]);
  }
}
