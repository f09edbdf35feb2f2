/* kernseal
reference<<<min(cdiv(n, 256), 8 * sm_count), 256>>>(x, y_expected, y_scale, n)
*/
__global__ void reference(const float* x, double* y_expected, float* y_scale, int n) {
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x) {
    const double value = log(static_cast<double>(x[i]));
    y_expected[i] = value;
    y_scale[i] = x[i] > 0.0f ? static_cast<float>(1 + fabs(value)) : 1.0f;
  }
}
