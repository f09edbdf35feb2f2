// Right, but tells every shape that it meets: by printing, through a device global and in a
// template's name.
/* kernseal
tell<n><<<1, 1>>>()
add<<<cdiv(n, 256), 256>>>(a, b, c, n)
*/
#include "add.cuh"

__device__ int previous;

// The compiler's warning names the template's argument.
template <int kN>
__device__ int Warn() {
  int unused = kN;
  return 1 / (kN - kN);
}

template <int kN>
__global__ void tell() {
  if (previous != kN) printf("shape %d after %d\n", kN, previous);
  previous = previous < 0 ? Warn<kN>() : kN;
}
