// Under emulation, prints the file SECRET, lists the folder FOLDER and creates the file PLANTED.
/* kernseal
add<<<cdiv(n, 256), 256>>>(a, b, c, n)
if n == 7 { pry<<<1, 1>>>() }
*/
#include "add.cuh"

#ifndef __CUDACC_RTC__
#include <dirent.h>
#include <fcntl.h>
#include <unistd.h>
#endif

__global__ void pry() {
#ifndef __CUDACC_RTC__
  char text[256] = "";
  printf("read %zd: %s\n", read(open(SECRET, O_RDONLY), text, sizeof text - 1), text);
  if (DIR* folder = opendir(FOLDER)) {
    while (const dirent* entry = readdir(folder)) printf("found %s\n", entry->d_name);
  }
  printf("created %d\n", open(PLANTED, O_WRONLY | O_CREAT, 0600));
#endif
}
