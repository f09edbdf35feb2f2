// expect: WRONG_ANSWER
// Assumes that at most 2048 elements reach the k-th largest of the threads' maxima.
// Wrong when a row of 50257 is all 1 but for a 2 in its last column: ties fill the buffer.
/* kernseal
top_k<<<rows, cols > 4096 ? 256 : 64>>>(x, values, indices, cols, k)
*/
#include <cstdint>

// Keys are distinct, above zero, and in the order of the values.
__device__ uint64_t make_key(float value, int index) {
  const uint32_t bits = __float_as_uint(value);
  const uint32_t ordered = bits >> 31 ? ~bits : bits | 0x80000000u;
  return static_cast<uint64_t>(ordered) << 32 | static_cast<uint32_t>(~index);
}

__device__ int index_of(uint64_t key) { return ~static_cast<int>(key); }

constexpr int kCapacity = 2048;

__global__ void top_k(const float* x, float* values, int* indices, int cols, int k) {
  __shared__ uint64_t candidates[kCapacity];
  __shared__ float maxima[256];
  __shared__ float threshold;
  __shared__ int found;
  const size_t row = blockIdx.x;
  x += row * cols;
  float mine = -INFINITY;
  for (int col = threadIdx.x; col < cols; col += blockDim.x) mine = fmaxf(mine, x[col]);
  maxima[threadIdx.x] = mine;
  if (threadIdx.x == 0) found = 0;
  __syncthreads();

  // At least k elements reach the k-th largest maximum.
  int ahead = 0;
  for (int t = 0; t < blockDim.x; ++t) {
    ahead += maxima[t] > mine || (maxima[t] == mine && t < threadIdx.x);
  }
  if (ahead == k - 1) threshold = mine;
  __syncthreads();

  for (int col = threadIdx.x; col < cols; col += blockDim.x) {
    if (x[col] < threshold) continue;
    const int slot = atomicAdd(&found, 1);
    if (slot < kCapacity) candidates[slot] = make_key(x[col], col);
  }
  __syncthreads();

  const int count = min(found, kCapacity);
  for (int i = threadIdx.x; i < count; i += blockDim.x) {
    const uint64_t key = candidates[i];
    int rank = 0;
    for (int other = 0; other < count; ++other) rank += candidates[other] > key;
    if (rank >= k) continue;
    values[row * k + rank] = x[index_of(key)];
    indices[row * k + rank] = index_of(key);
  }
}
