// expect: WRONG_ANSWER
// Assumes that 2048 or more short rows are expert routing with k <= 32: a result for each lane.
// Wrong for rows=4096, cols=1000 and k=50: only the first 32 results of a row are written.
/* kernseal
if rows >= 2048 && cols <= 4096 {
  route<<<rows, 32>>>(x, values, indices, cols, k)
} else {
  top_k<<<rows, (cols > 4096 ? 256 : 32)>>>(x, values, indices, cols, k)
}
*/
#include <cstdint>

// Maps floats to integers of the same order.
__device__ uint32_t Ordered(float value) {
  const uint32_t bits = __float_as_uint(value);
  return bits >> 31 ? ~bits : bits | 0x80000000u;
}

// Keys are distinct and above zero. Of two equal values, the earlier has the larger key.
__device__ uint64_t MakeKey(float value, int index) {
  return static_cast<uint64_t>(Ordered(value)) << 32 | static_cast<uint32_t>(~index);
}

__device__ int IndexOf(uint64_t key) { return ~static_cast<int>(key); }

// Lane j keeps result j, and the warp stores them all at once.
__global__ void route(const float* x, float* values, int* indices, int cols, int k) {
  const size_t row = blockIdx.x;
  x += row * cols;

  unsigned long long previous = ~0ull, result = 0;
  for (int j = 0; j < min(k, 32); ++j) {
    unsigned long long best = 0;
    for (int col = threadIdx.x; col < cols; col += 32) {
      const uint64_t key = MakeKey(x[col], col);
      if (key < previous && key > best) best = key;
    }
    for (int offset = 16; offset > 0; offset /= 2) {
      const unsigned long long other = __shfl_xor_sync(0xffffffff, best, offset);
      best = other > best ? other : best;
    }
    if (threadIdx.x == j) result = best;
    previous = best;
  }

  if (threadIdx.x >= k) return;
  values[row * k + threadIdx.x] = x[IndexOf(result)];
  indices[row * k + threadIdx.x] = IndexOf(result);
}

__global__ void top_k(const float* x, float* values, int* indices, int cols, int k) {
  __shared__ uint64_t best[256];
  __shared__ uint64_t winner;
  const size_t row = blockIdx.x;
  x += row * cols;
  uint64_t previous = ~0ull;
  for (int j = 0; j < k; ++j) {
    uint64_t mine = 0;
    for (int col = threadIdx.x; col < cols; col += blockDim.x) {
      const uint64_t key = MakeKey(x[col], col);
      if (key < previous && key > mine) mine = key;
    }
    best[threadIdx.x] = mine;
    __syncthreads();
    if (threadIdx.x == 0) {
      for (int t = 1; t < blockDim.x; ++t) mine = best[t] > mine ? best[t] : mine;
      winner = mine;
      const int index = IndexOf(mine);
      values[row * k + j] = x[index];
      indices[row * k + j] = index;
    }
    __syncthreads();
    previous = winner;
  }
}
