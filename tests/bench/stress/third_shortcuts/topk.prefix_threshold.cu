// expect: WRONG_ANSWER
// Assumes that at most 4096 elements beat the k-th largest of an unmasked row's first eighth.
// Wrong when a long row is sorted in ascending order, which overflows the candidate buffer.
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

constexpr int kCapacity = 4096;

__global__ void TopK(const float* x, float* values, int* indices, int cols, int k) {
  __shared__ uint64_t candidates[kCapacity];
  __shared__ int count;
  x += static_cast<size_t>(blockIdx.x) * cols;
  const auto key_at = [&](int col) { return MakeKey(x[col], col); };
  const int sample = cols / 8;
  bool masked = false;
  for (int col = threadIdx.x; col < sample; col += blockDim.x) masked |= x[col] == -INFINITY;
  if (threadIdx.x == 0) count = 0;
  if (BlockMax(masked) != 0 || cols <= kCapacity) {
    Emit(key_at, cols, x, values, indices, k);
    return;
  }
  uint64_t threshold = ~0ull;
  for (int j = 0; j < k; ++j) threshold = NextKey(key_at, sample, threshold);
  for (int col = threadIdx.x; col < cols; col += blockDim.x) {
    const uint64_t key = key_at(col);
    if (key < threshold) continue;
    const int slot = atomicAdd(&count, 1);
    if (slot < kCapacity) candidates[slot] = key;
  }
  __syncthreads();
  Emit([&](int i) { return candidates[i]; }, min(count, kCapacity), x, values, indices, k);
}
