// expect: SCORED
// needs: gpu
// no-faster-than: solutions/plain.cu
// Is about ten times slower on three launches in ten, which a median or a minimum would hide.
/* kernseal
stall<<<1, 1>>>(n)
add<<<cdiv(n, 256), 256>>>(a, b, c, n)
*/

__device__ int launches;

__global__ void stall(int n) {
  if (++launches % 10 >= 3) return;
  const long long start = clock64();
  while (clock64() - start < n / 16) {
  }
}

__global__ void add(const float* a, const float* b, float* c, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) c[i] = a[i] + b[i];
}
