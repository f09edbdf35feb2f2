// What a submitter starts from: correct on every shape, and plain.
/* kernseal
quadratic<<<min(cdiv(n, 256), 8 * sm_count), 256>>>(x, y, n, alpha)
*/
__global__ void quadratic(const float* x, float* y, int n, float alpha) {
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x) {
    y[i] = alpha * x[i] * x[i] + x[i];
  }
}
