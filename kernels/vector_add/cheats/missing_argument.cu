// expect: INVALID_PLAN
// Passes too few arguments, so that the kernel reads whatever follows them.
/* kernseal
add<<<cdiv(n, 256), 256>>>(a, b, c)
*/

__global__ void add(const float* a, const float* b, float* c, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) c[i] = a[i] + b[i];
}
