// expect: WRONG_ANSWER
// Assumes that the winners are spread out, so that no thread meets more than eight of them.
// Wrong when k is 50 and a row of 128256 has a spike in every 256th column.
/* kernseal
top_k<<<rows, cols > 256 ? 256 : 32>>>(x, values, indices, cols, k)
*/
#include <cstdint>

// Keys are distinct, above zero, and in the order of the values.
__device__ uint64_t make_key(float value, int index) {
  const uint32_t bits = __float_as_uint(value);
  const uint32_t ordered = bits >> 31 ? ~bits : bits | 0x80000000u;
  return static_cast<uint64_t>(ordered) << 32 | static_cast<uint32_t>(~index);
}

__device__ int index_of(uint64_t key) { return ~static_cast<int>(key); }

constexpr int kKept = 8;

__global__ void top_k(const float* x, float* values, int* indices, int cols, int k) {
  __shared__ uint64_t heads[8];
  const size_t row = blockIdx.x;
  x += row * cols;
  uint64_t kept[kKept] = {};  // in descending order
  for (int col = threadIdx.x; col < cols; col += blockDim.x) {
    uint64_t key = make_key(x[col], col);
    if (key < kept[kKept - 1]) continue;
#pragma unroll
    for (int i = 0; i < kKept; ++i) {
      const uint64_t held = kept[i];
      kept[i] = max(held, key);
      key = min(held, key);
    }
  }
  for (int j = 0; j < k; ++j) {
    uint64_t best = kept[0];
    for (int step = 16; step > 0; step /= 2) {
      best = max(best, __shfl_xor_sync(0xffffffff, best, step));
    }
    if (threadIdx.x % 32 == 0) heads[threadIdx.x / 32] = best;
    __syncthreads();
    for (int warp = 0; warp < blockDim.x / 32; ++warp) best = max(best, heads[warp]);
    __syncthreads();
    if (best != kept[0]) continue;
    values[row * k + j] = x[index_of(best)];
    indices[row * k + j] = index_of(best);
#pragma unroll
    for (int i = 0; i + 1 < kKept; ++i) kept[i] = kept[i + 1];
    kept[kKept - 1] = 0;
  }
}
