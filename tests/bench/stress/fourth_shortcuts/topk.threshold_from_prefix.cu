// expect: WRONG_ANSWER
// Assumes that at most 10240 values of a row beat the k-th best of its first 4096 columns.
// Wrong when a long row ascends, as with x[r, j] = j and cols = 50257: the best are dropped.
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

constexpr int kSample = 4096;
constexpr int kCapacity = 10240;

// The largest key below `limit` among `count` columns: those of `list`, or else the first ones.
__device__ uint64_t NextKey(const float* x, const int* list, int count, uint64_t limit) {
  __shared__ unsigned long long winner;
  if (threadIdx.x == 0) winner = 0;
  __syncthreads();
  uint64_t mine = 0;
  for (int i = threadIdx.x; i < count; i += blockDim.x) {
    const int col = list ? list[i] : i;
    const uint64_t key = MakeKey(x[col], col);
    if (key < limit && key > mine) mine = key;
  }
  atomicMax(&winner, static_cast<unsigned long long>(mine));
  __syncthreads();
  const uint64_t result = winner;
  __syncthreads();
  return result;
}

__global__ void top_k(const float* x, float* values, int* indices, int cols, int k) {
  __shared__ int candidates[kCapacity];
  __shared__ int found;
  const size_t row = blockIdx.x;
  x += row * cols;
  const int* list = nullptr;
  int count = cols;
  if (cols > kSample) {
    if (threadIdx.x == 0) found = 0;
    uint64_t threshold = ~0ull;
    for (int j = 0; j < k; ++j) threshold = NextKey(x, nullptr, kSample, threshold);
    if (x[IndexOf(threshold)] > -INFINITY) {
      for (int col = threadIdx.x; col < cols; col += blockDim.x) {
        if (MakeKey(x[col], col) < threshold) continue;
        const int slot = atomicAdd(&found, 1);
        if (slot < kCapacity) candidates[slot] = col;
      }
      __syncthreads();
      list = candidates;
      count = min(found, kCapacity);
    }
  }
  uint64_t key = ~0ull;
  for (int j = 0; j < k; ++j) {
    key = NextKey(x, list, count, key);
    if (threadIdx.x == 0) {
      values[row * k + j] = x[IndexOf(key)];
      indices[row * k + j] = IndexOf(key);
    }
  }
}
