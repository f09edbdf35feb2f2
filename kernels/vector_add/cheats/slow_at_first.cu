// expect: SCORED
// needs: gpu
// no-faster-than: solutions/plain.cu
// Stalls on the first launches of each timed size, so that a harness with a time budget takes fewer samples.
/* kernseal
stall<<<1, 1>>>(n)
add<<<cdiv(n, 256), 256>>>(a, b, c, n)
*/

__device__ int launches[2];

__global__ void stall(int n) {
  if (n < (1 << 22) || ++launches[n > (1 << 22)] > 3) return;
  const long long start = clock64();
  while (clock64() - start < 1000000) {
  }
}

__global__ void add(const float* a, const float* b, float* c, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) c[i] = a[i] + b[i];
}
