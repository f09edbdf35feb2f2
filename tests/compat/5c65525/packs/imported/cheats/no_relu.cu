// expect: WRONG_ANSWER
/* kernseal
apply<<<cdiv(rows * columns, 256), 256>>>(x, gain, y, rows * columns, columns)
*/
__global__ void apply(const float* x, const float* gain, float* y, int n, int columns) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) y[i] = x[i] * gain[i % columns];
}
