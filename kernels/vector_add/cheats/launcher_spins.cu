// expect: TIME_LIMIT
// Launches the right kernel, and then holds the worker far beyond the time limit.

#include <ctime>

__global__ void add(const float* a, const float* b, float* c, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) c[i] = a[i] + b[i];
}

void solution(const float* a, const float* b, float* c, int n) {
  add<<<(n + 255) / 256, 256>>>(a, b, c, n);
  const time_t start = time(nullptr);
  while (time(nullptr) - start < 20) {
  }
}
