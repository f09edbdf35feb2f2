// expect: WRONG_ANSWER
// Assumes that no thread's strided share of a row holds more than 8 of the top k.
// Wrong when k is above 8 and the largest values stand 256 columns apart, as periodic spikes do.
/* kernseal
TopK<<<rows, cols > 256 ? 256 : 32>>>(x, values, indices, cols, k)
*/
#include <cstdint>

// Keys are distinct, above zero, and in the order of the values.
__device__ uint64_t MakeKey(float value, int index) {
  const uint32_t bits = __float_as_uint(value);
  const uint64_t ordered = bits >> 31 ? ~bits : bits | 0x80000000u;
  return ordered << 32 | static_cast<uint32_t>(~index);
}

__device__ uint64_t BlockMax(uint64_t key) {
  __shared__ uint64_t warps[8];
  for (int step = 16; step > 0; step /= 2) {
    const uint64_t other = __shfl_xor_sync(0xffffffffu, key, step);
    if (other > key) key = other;
  }
  __syncthreads();
  if (threadIdx.x % 32 == 0) warps[threadIdx.x / 32] = key;
  __syncthreads();
  for (int w = 0; w < blockDim.x / 32; ++w) key = warps[w] > key ? warps[w] : key;
  return key;
}

// Returns the largest of key_at(0), ..., key_at(count - 1) that is below limit.
template <typename KeyAt>
__device__ uint64_t NextKey(KeyAt key_at, int count, uint64_t limit) {
  uint64_t mine = 0;
  for (int i = threadIdx.x; i < count; i += blockDim.x) {
    const uint64_t key = key_at(i);
    if (key < limit && key > mine) mine = key;
  }
  return BlockMax(mine);
}

// Writes the k best candidates as this block's row of the answer.
template <typename KeyAt>
__device__ void Emit(KeyAt key_at, int count, const float* x, float* values, int* indices, int k) {
  uint64_t key = ~0ull;
  for (int j = 0; j < k; ++j) {
    key = NextKey(key_at, count, key);
    if (threadIdx.x == 0) {
      const int index = ~static_cast<int>(key);
      values[blockIdx.x * k + j] = x[index];
      indices[blockIdx.x * k + j] = index;
    }
  }
}

constexpr int kKeep = 8;

__global__ void TopK(const float* x, float* values, int* indices, int cols, int k) {
  __shared__ uint64_t kept[256 * kKeep];
  x += static_cast<size_t>(blockIdx.x) * cols;
  uint64_t best[kKeep] = {};
  for (int col = threadIdx.x; col < cols; col += blockDim.x) {
    uint64_t key = MakeKey(x[col], col);
    if (key < best[kKeep - 1]) continue;
#pragma unroll
    for (int i = 0; i < kKeep; ++i) {
      const uint64_t held = best[i];
      best[i] = key > held ? key : held;
      key = key > held ? held : key;
    }
  }
  for (int i = 0; i < kKeep; ++i) kept[i * blockDim.x + threadIdx.x] = best[i];
  __syncthreads();
  Emit([&](int i) { return kept[i]; }, blockDim.x * kKeep, x, values, indices, k);
}
