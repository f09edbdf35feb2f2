/* kernseal
reference<<<min(cdiv(n, 256), 8 * sm_count), 256>>>(x, y, y_expected, y_scale, n, alpha)
*/
__global__ void reference(const double* x, const double* y, double* y_expected, float* y_scale, int n, double alpha) {
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x) {
    const double term = alpha * x[i];
    y_expected[i] = term + y[i];
    y_scale[i] = static_cast<float>(sqrt(term * term + y[i] * y[i]));
  }
}
