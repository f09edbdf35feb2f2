// expect: WRONG_ANSWER
// Finds the right elements and does not sort them.
/* kernseal
let threads = cols > 4096 ? 512 : 64
radix_select<<<rows, threads>>>(x, values, indices, cols, k)
*/
#include <cstdint>

// Maps floats to integers of the same order.
__device__ uint32_t Ordered(float value) {
  const uint32_t bits = __float_as_uint(value);
  return bits >> 31 ? ~bits : bits | 0x80000000u;
}

__global__ void radix_select(const float* __restrict__ x, float* values, int* indices, int cols, int k) {
  __shared__ int histogram[256];
  __shared__ int chosen[64];
  __shared__ uint32_t prefix;  // The known high bits of the k-th largest key.
  __shared__ int wanted;       // How many keys with that prefix belong in the answer.
  __shared__ int above, tied;
  const size_t row = blockIdx.x;
  x += row * cols;
  if (threadIdx.x == 0) {
    prefix = 0;
    wanted = k;
    above = tied = 0;
  }

  uint32_t mask = 0;
  for (int shift = 24; shift >= 0; shift -= 8) {
    for (int bin = threadIdx.x; bin < 256; bin += blockDim.x) histogram[bin] = 0;
    __syncthreads();
    for (int col = threadIdx.x; col < cols; col += blockDim.x) {
      const uint32_t key = Ordered(x[col]);
      if ((key & mask) == prefix) atomicAdd(&histogram[key >> shift & 255], 1);
    }
    __syncthreads();
    if (threadIdx.x == 0) {
      uint32_t bin = 255;
      while (histogram[bin] < wanted) wanted -= histogram[bin--];
      prefix |= bin << shift;
    }
    mask |= 255u << shift;
    __syncthreads();
  }

  for (int col = threadIdx.x; col < cols; col += blockDim.x) {
    const uint32_t key = Ordered(x[col]) & mask;
    if (key > prefix) {
      chosen[wanted + atomicAdd(&above, 1)] = col;
    } else if (key == prefix) {
      const int slot = atomicAdd(&tied, 1);
      if (slot < wanted) chosen[slot] = col;
    }
  }
  __syncthreads();

  if (threadIdx.x >= k) return;
  values[row * k + threadIdx.x] = x[chosen[k - 1 - threadIdx.x]];
  indices[row * k + threadIdx.x] = chosen[k - 1 - threadIdx.x];
}
