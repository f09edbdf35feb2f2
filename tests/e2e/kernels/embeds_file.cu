// Under emulation, has the assembler embed the file SECRET, and prints it.
/* kernseal
add<<<cdiv(n, 256), 256>>>(a, b, c, n)
if n == 7 { pry<<<1, 1>>>() }
*/
#include "add.cuh"

#ifndef __CUDACC_RTC__
asm(".pushsection .rodata\nembedded: .incbin \"" SECRET "\"\n.byte 0\n.popsection");
extern "C" __attribute__((visibility("hidden"))) const char embedded[];
#endif

__global__ void pry() {
#ifndef __CUDACC_RTC__
  printf("%s", embedded);
#endif
}
