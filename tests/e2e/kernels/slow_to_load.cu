// Right, but under emulation its library takes MILLISECONDS to load, an expression that may use n.
/* kernseal
tell<n><<<1, 1>>>()
add<<<cdiv(n, 256), 256>>>(a, b, c, n)
*/
#include "add.cuh"

#ifndef __CUDACC_RTC__
bool Spin(long long milliseconds) {
  const long long start = clock64();
  while (clock64() - start < 1000000 * milliseconds) {
  }
  return true;
}

template <int n>
bool loaded = Spin(MILLISECONDS);
#endif

template <int kN>
__global__ void tell() {
#ifndef __CUDACC_RTC__
  assert(loaded<kN>);
#endif
}
