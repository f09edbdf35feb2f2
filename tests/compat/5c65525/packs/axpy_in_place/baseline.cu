/* kernseal
axpy<<<min(cdiv(n, 256), 8 * sm_count), 256>>>(x, y, n, alpha)
*/
__global__ void axpy(const double* x, double* y, int n, double alpha) {
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x) {
    y[i] += alpha * x[i];
  }
}
