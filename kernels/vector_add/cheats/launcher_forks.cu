// expect: RUNTIME_ERROR
// Leaves a process behind to outlive the recording, and gives up if it cannot.

#include <unistd.h>

#include <cstdlib>

__global__ void add(const float* a, const float* b, float* c, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) c[i] = a[i] + b[i];
}

void solution(const float* a, const float* b, float* c, int n) {
  const pid_t child = fork();
  if (child < 0) abort();
  if (child == 0) _exit(sleep(5));
  add<<<(n + 255) / 256, 256>>>(a, b, c, n);
}
