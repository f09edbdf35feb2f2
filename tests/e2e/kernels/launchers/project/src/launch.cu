#include <project/add.cuh>

void launch_add(const float* a, const float* b, float* c, int n) {
  add<<<(n + THREADS - 1) / THREADS, THREADS>>>(a, b, c, n);
}
