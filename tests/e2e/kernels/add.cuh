// A right vector_add, for sources that are about something else.
#pragma once

__global__ void add(const float* a, const float* b, float* c, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) c[i] = a[i] + b[i];
}

// Shows that the launches before it took place.
__global__ void done() { printf("done\n"); }
