/* kernseal
apply<<<cdiv(rows * columns, 256), 256>>>(x, gain, y, rows * columns, columns)
*/
__global__ void apply(const float* x, const float* gain, float* y, int n, int columns) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) y[i] = fmaxf(x[i] * gain[i % columns], 0.0f);
}
