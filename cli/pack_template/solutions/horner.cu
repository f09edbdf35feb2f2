// An honest submission that rounds differently from the baseline. The tolerance leaves room for
// both.
/* kernseal
horner<<<min(cdiv(n, 256), 8 * sm_count), 256>>>(x, y, n, alpha)
*/
__global__ void horner(const float* x, float* y, int n, float alpha) {
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x) {
    y[i] = fmaf(alpha, x[i], 1.0f) * x[i];
  }
}
