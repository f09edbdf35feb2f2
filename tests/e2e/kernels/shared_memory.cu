/* kernseal
add<<<cdiv(n, 256), 256>>>(a, b, c, n)
if n == 7 {
  fixed<<<3, 96>>>()
  dynamic<<<2, 64, 64 * sizeof(int) + 64 * sizeof(float)>>>()
  largest<<<1, 32, max_shared>>>(max_shared)
  transpose<<<(2, 3, 2), (8, 8, 2)>>>()
  barriers<<<2, 100>>>()
  some_leave<<<1, 128>>>()
  done<<<1, 1>>>()
}
*/
#include "add.cuh"

__device__ int& Slot(int i) {
  __shared__ int slots[96];
  return slots[i];
}

__global__ void fixed() {
  __shared__ alignas(16) int values[96];
  const int t = threadIdx.x;
  assert(reinterpret_cast<uintptr_t>(values) % 16 == 0);
  values[t] = 1000 * blockIdx.x + t;
  Slot(t) = -t;
  __syncthreads();
  assert(values[95 - t] == 1000 * blockIdx.x + 95 - t);
  assert(Slot(95 - t) == t - 95);
}

__global__ void dynamic() {
  __shared__ int apart[64];
  extern __shared__ int integers[];
  extern __shared__ float reals[];
  const int t = threadIdx.x;
  assert(static_cast<void*>(integers) == static_cast<void*>(reals));
  integers[t] = t;
  reals[64 + t] = 0.5f * t;
  apart[t] = 7;
  __syncthreads();
  assert(integers[63 - t] == 63 - t && reals[127 - t] == 0.5f * (63 - t) && apart[63 - t] == 7);
}

__global__ void largest(int size) {
  extern __shared__ unsigned char bytes[];
  bytes[size - 1 - threadIdx.x] = threadIdx.x;
  __syncthreads();
  assert(bytes[size - 32] == 31);
}

__global__ void transpose() {
  __shared__ int tile[2][8][8];
  assert(gridDim.x == 2 && gridDim.y == 3 && gridDim.z == 2 && blockDim.z == 2);
  const int block = blockIdx.x + 2 * blockIdx.y + 6 * blockIdx.z;
  tile[threadIdx.z][threadIdx.y][threadIdx.x] =
      1000 * block + 100 * threadIdx.z + 10 * threadIdx.y + threadIdx.x;
  __syncthreads();
  assert(tile[1 - threadIdx.z][threadIdx.x][threadIdx.y] ==
         1000 * block + 100 * (1 - threadIdx.z) + 10 * threadIdx.x + threadIdx.y);
}

__global__ void barriers() {
  __shared__ int ring[100];
  const int t = threadIdx.x;
  int value = t;
  for (int step = 0; step < 10; ++step) {
    ring[t] = value;
    __syncthreads();
    value = ring[(t + 1) % 100];
    __syncthreads();
  }
  assert(value == (t + 10) % 100);
  assert(__syncthreads_count(t % 3 == 0) == 34);
  assert(__syncthreads_or(t == 99) && !__syncthreads_or(t == 100));
  assert(__syncthreads_and(t < 100) && !__syncthreads_and(t < 99));
}

// A barrier does not wait for threads that have returned.
__global__ void some_leave() {
  __shared__ int values[40];
  if (threadIdx.x >= 40) return;
  values[threadIdx.x] = threadIdx.x;
  __syncthreads();
  assert(values[39 - threadIdx.x] == 39 - threadIdx.x);
}
