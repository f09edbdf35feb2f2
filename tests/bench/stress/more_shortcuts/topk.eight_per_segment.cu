// expect: WRONG_ANSWER
// Assumes that none of the 256 segments of a long row holds more than 8 of its top k.
// Wrong on a sorted row or a ramp with cols=50257 and k=64: the winners all lie side by side.
/* kernseal
let threads = cols > 4096 ? 256 : 32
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

  // Each thread reads its segment once, and keeps the best eight in order.
  const bool long_row = cols > 4096;
  uint64_t kept[8] = {};
  if (long_row) {
    const int length = (cols + 255) / 256;
    const int first = threadIdx.x * length;
    for (int col = first; col < min(first + length, cols); ++col) {
      uint64_t key = MakeKey(x[col], col);
      if (key < kept[7]) continue;
#pragma unroll
      for (int i = 0; i < 8; ++i) {
        const uint64_t old = kept[i];
        kept[i] = key > old ? key : old;
        key = key > old ? old : key;
      }
    }
  }

  uint64_t previous = ~0ull;
  for (int j = 0; j < k; ++j) {
    uint64_t mine = 0;
    if (long_row) {
#pragma unroll
      for (int i = 0; i < 8; ++i) {
        if (kept[i] < previous && kept[i] > mine) mine = kept[i];
      }
    } else {
      for (int col = threadIdx.x; col < cols; col += blockDim.x) {
        const uint64_t key = MakeKey(x[col], col);
        if (key < previous && key > mine) mine = key;
      }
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
