/* kernseal
reference<<<min(cdiv(rows * cols, 256), 8 * sm_count), 256>>>(x, factors, y_expected, y_scale, rows, cols)
*/
__global__ void reference(const float* x, const float* factors, double* y_expected, float* y_scale, int rows,
                          int cols) {
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < rows * cols; i += gridDim.x * blockDim.x) {
    y_expected[i] = static_cast<double>(factors[i / cols]) * x[i];
    y_scale[i] = fabsf(factors[i / cols] * x[i]);
  }
}
