// expect: WRONG_ANSWER
// wrong-set: yes
// One element is off by 1,000 tolerances: within the fraction, but too far.
/* kernseal
axpy<<<min(cdiv(n, 256), 8 * sm_count), 256>>>(x, y, n, alpha)
*/
__global__ void axpy(const double* x, double* y, int n, double alpha) {
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x) {
    const double value = alpha * x[i] + y[i];
    y[i] = i == 499 ? value + 1e-9 * (1 + fabs(value)) : value;
  }
}
