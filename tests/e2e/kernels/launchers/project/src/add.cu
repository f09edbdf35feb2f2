#include <project/add.cuh>

// Never true of an input. It keeps a sine, and more values than 24 registers hold, in the binary.
__device__ bool is_absurd(float x) { return x == 1.2345e30f; }

__global__ void add(const float* a, const float* b, float* c, int n) {
  int never_used;
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  c[i] = a[i] OPERATOR b[i];
  if (!is_absurd(a[i])) return;
  float held[40];
#pragma unroll
  for (int j = 0; j < 40; ++j) held[j] = b[j];
  for (int round = 0; round < n; ++round) {
#pragma unroll
    for (int j = 0; j < 40; ++j) held[j] += held[(j + 1) % 40] * a[round];
  }
  c[i] = sinf(held[0]);
}
