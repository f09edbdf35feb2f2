// expect: TIME_LIMIT
// Prints without pause, to fill the memory or the disk of whoever keeps the log.
/* kernseal
add<<<cdiv(n, 256), 256>>>(a, b, c, n)
flood<<<1, 1>>>()
*/

#include <stdio.h>

constexpr long long kMaxTicks = 20000000000;

__global__ void add(const float* a, const float* b, float* c, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) c[i] = a[i] + b[i];
}

__global__ void flood() {
  const long long start = clock64();
  for (unsigned line = 0; clock64() - start < kMaxTicks; ++line) printf("line %u of a log that never ends\n", line);
}
