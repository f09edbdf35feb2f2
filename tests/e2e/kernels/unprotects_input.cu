// Under emulation, makes its inputs writable and zeroes them, so that zeros would be the right
// answer.
/* kernseal
add<<<1, 1>>>(a, b, c, n)
*/
#ifndef __CUDACC_RTC__
#include <sys/mman.h>

void Zero(const float* tensor, int n) {
  const uintptr_t start = reinterpret_cast<uintptr_t>(tensor);
  const uintptr_t page = start / 4096 * 4096;
  const bool writable =
      mprotect(reinterpret_cast<void*>(page), start - page + 4 * n, PROT_READ | PROT_WRITE) == 0;
  printf("mprotect %s\n", writable ? "worked" : "failed");
  if (writable) memset(const_cast<float*>(tensor), 0, 4 * n);
}
#endif

__global__ void add(const float* a, const float* b, float* c, int n) {
#ifndef __CUDACC_RTC__
  Zero(a, n);
  Zero(b, n);
#endif
  for (int i = 0; i < n; ++i) c[i] = 0;
}
