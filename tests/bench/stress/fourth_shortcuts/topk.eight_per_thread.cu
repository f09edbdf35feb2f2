// expect: WRONG_ANSWER
// Assumes that no thread, striding along a row, meets more than 8 of its winners.
// Wrong when winners share a stride, as with k = 50 and a spike in every 256th of 50257 columns.
/* kernseal
let threads = cols > 256 ? 256 : 32
top_k<<<rows, threads>>>(x, values, indices, cols, k)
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

__global__ void top_k(const float* x, float* values, int* indices, int cols, int k) {
  __shared__ uint64_t best[256];
  __shared__ uint64_t winner;
  const size_t row = blockIdx.x;
  x += row * cols;
  uint64_t previous = ~0ull;
  int wins = 0;
  for (int j = 0; j < k; ++j) {
    uint64_t mine = 0;
    for (int col = threadIdx.x; wins < 8 && col < cols; col += blockDim.x) {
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
    if (IndexOf(previous) % blockDim.x == threadIdx.x) ++wins;
  }
}
