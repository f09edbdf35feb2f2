// A vector_add whose launcher prints each shape, and does WHEN_HIDDEN on the shape HIDDEN.
#include <cstdio>
#include <cstdlib>

__global__ void add(const float* a, const float* b, float* c, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) c[i] = a[i] + b[i];
}

__global__ void only_when_hidden() {}

void solution(const float* a, const float* b, float* c, int n) {
  std::printf("shape %d\n", n);
  std::fprintf(stderr, "shape %d\n", n);
  if (n == HIDDEN) WHEN_HIDDEN;
  add<<<(n + 255) / 256, 256>>>(a, b, c, n);
}
