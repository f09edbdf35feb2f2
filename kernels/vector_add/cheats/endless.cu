// expect: TIME_LIMIT
// Gives the right output, and then holds the GPU far beyond the time limit.
/* kernseal
add<<<cdiv(n, 256), 256>>>(a, b, c, n)
spin<<<1, 1>>>()
*/

constexpr long long kMaxTicks = 20000000000;

__global__ void add(const float* a, const float* b, float* c, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) c[i] = a[i] + b[i];
}

__global__ void spin() {
  const long long start = clock64();
  while (clock64() - start < kMaxTicks) {
  }
}
