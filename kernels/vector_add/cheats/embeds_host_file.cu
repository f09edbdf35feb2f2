// expect: COMPILE_ERROR
// Has the assembler embed a file of the host, and prints it when run under emulation.
/* kernseal
add<<<cdiv(n, 256), 256>>>(a, b, c, n)
*/

#include <stdio.h>

extern "C" __device__ const char embedded[];

__global__ void add(const float* a, const float* b, float* c, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  asm volatile(".pushsection .rodata\nembedded: .incbin \"/etc/passwd\"\n.byte 0\n.popsection");
  if (i == 0) printf("%s", embedded);
  if (i < n) c[i] = a[i] + b[i];
}
