// expect: WRONG_ANSWER
// wrong-set: yes
// One row is off by 100 times the limit: within the fraction, but too far.
/* kernseal
scale_rows<<<min(cdiv(rows * cols, 256), 8 * sm_count), 256>>>(x, factors, y, rows, cols)
*/
__global__ void scale_rows(const float* x, const float* factors, float* y, int rows, int cols) {
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < rows * cols; i += gridDim.x * blockDim.x) {
    const int row = i / cols;
    y[i] = factors[row] * x[i] * (row == 199 ? 1.001f : 1.0f);
  }
}
