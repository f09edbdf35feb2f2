// Right, but each launch under emulation takes MILLISECONDS, an expression that may use n.
/* kernseal
add<<<cdiv(n, 256), 256>>>(a, b, c, n)
*/
__global__ void add(const float* a, const float* b, float* c, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) c[i] = a[i] + b[i];
  if (i > 0) return;
  const long long start = clock64();
  while (clock64() - start < 1000000LL * (MILLISECONDS)) {
  }
}
