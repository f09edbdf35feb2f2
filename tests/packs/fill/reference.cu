/* kernseal
reference<<<min(cdiv(n, 256), 8 * sm_count), 256>>>(value, out_expected, out_scale, n)
*/
__global__ void reference(const float* value, double* out_expected, float* out_scale, int n) {
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x) {
    out_expected[i] = value[0];
    out_scale[i] = 1.0f;
  }
}
