// For each output, the answer in double precision and the size that its error is measured against.
// The scale comes from the terms and not from their sum, which may be near zero by chance.
/* kernseal
reference<<<min(cdiv(n, 256), 8 * sm_count), 256>>>(x, y_expected, y_scale, n, alpha)
*/
__global__ void reference(const float* x, double* y_expected, float* y_scale, int n, double alpha) {
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x) {
    const double linear = x[i];
    const double square = alpha * linear * linear;
    y_expected[i] = square + linear;
    y_scale[i] = static_cast<float>(sqrt(square * square + linear * linear));
  }
}
