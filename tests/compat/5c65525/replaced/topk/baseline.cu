// Reads x once. A wide row is first reduced to the maxima of its 64-element segments: its top k lie in the k segments
// with the largest maxima. A narrow row is selected from registers.
/* kernseal
if cols <= 512 && k <= 16 {
  let items = next_pow2(cdiv(cols, 32))
  select_from_row<32, items><<<min(rows, 32 * sm_count), 32>>>(x, values, indices, rows, cols, k)
} else if cols <= 4096 {
  let items = next_pow2(cdiv(cols, 256))
  select_from_row<256, items><<<min(rows, 8 * sm_count), 256>>>(x, values, indices, rows, cols, k)
} else {
  let segments = cdiv(cols, 64)
  scratch maxima: f32[rows, segments]
  segment_maxima<<<rows * cdiv(segments, 64), 256>>>(x, maxima, cols, segments)
  select_from_segments<<<rows, 256>>>(x, maxima, values, indices, cols, segments, k)
}
*/
#include <math.h>

#include <cstdint>

constexpr int kMaxK = 64;
constexpr int kSegment = 64;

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

__device__ float ValueOf(uint64_t key) {
  const uint32_t ordered = key >> 32;
  return __uint_as_float(ordered >> 31 ? ordered & 0x7fffffffu : ~ordered);
}

__device__ int CountAbove(const uint64_t* keys, int count, uint64_t key) {
  int above = 0;
#pragma unroll 4
  for (int i = 0; i < count; ++i) above += keys[i] > key;
  return above;
}

// Writes the block's k largest keys to `top`, sorted. Zero stands for no key. The k-th largest of the threads' maxima
// bounds the answer from below, which leaves little more than k keys to rank, and never more than those of k threads.
template <int kThreads, int kItems>
__device__ void SelectTop(const uint64_t (&keys)[kItems], int k, uint64_t* top) {
  __shared__ uint64_t maxima[kThreads];
  __shared__ uint64_t pool[(kThreads < kMaxK ? kThreads : kMaxK) * kItems];
  __shared__ uint64_t bound;
  __shared__ int pooled;
  uint64_t best = 0;
#pragma unroll
  for (int i = 0; i < kItems; ++i) best = keys[i] > best ? keys[i] : best;
  maxima[threadIdx.x] = best;
  if (threadIdx.x == 0) {
    bound = 1;
    pooled = 0;
  }
  __syncthreads();
  if (best != 0 && CountAbove(maxima, kThreads, best) == k - 1) bound = best;
  __syncthreads();
  const uint64_t least = bound;
#pragma unroll
  for (int i = 0; i < kItems; ++i) {
    if (keys[i] >= least) pool[atomicAdd(&pooled, 1)] = keys[i];
  }
  __syncthreads();
  for (int i = threadIdx.x; i < pooled; i += kThreads) {
    const int rank = CountAbove(pool, pooled, pool[i]);
    if (rank < k) top[rank] = pool[i];
  }
  __syncthreads();
}

template <int kThreads, int kItems>
__device__ void LoadKeys(const float* __restrict__ from, int count, uint64_t (&keys)[kItems]) {
#pragma unroll
  for (int i = 0; i < kItems; ++i) {
    const int index = i * kThreads + threadIdx.x;
    const uint64_t key = MakeKey(from[min(index, count - 1)], index);
    keys[i] = index < count ? key : 0;
  }
}

__device__ void StoreRow(const uint64_t* top, size_t row, int k, float* values, int* indices) {
  if (threadIdx.x >= k) return;
  values[row * k + threadIdx.x] = ValueOf(top[threadIdx.x]);
  indices[row * k + threadIdx.x] = IndexOf(top[threadIdx.x]);
}

template <int kThreads, int kItems>
__global__ void __launch_bounds__(kThreads)
    select_from_row(const float* __restrict__ x, float* values, int* indices, int rows, int cols, int k) {
  __shared__ uint64_t top[kMaxK];
  for (size_t row = blockIdx.x; row < rows; row += gridDim.x) {
    uint64_t keys[kItems];
    LoadKeys<kThreads>(x + row * cols, cols, keys);
    SelectTop<kThreads>(keys, k, top);
    StoreRow(top, row, k, values, indices);
  }
}

// Four lanes for each segment, and 64 segments for each block.
__global__ void __launch_bounds__(256)
    segment_maxima(const float* __restrict__ x, float* __restrict__ maxima, int cols, int segments) {
  const int blocks_in_row = (segments + 63) / 64;
  const size_t row = blockIdx.x / blocks_in_row;
  const int segment = blockIdx.x % blocks_in_row * 64 + threadIdx.x / 4;
  const int lane = threadIdx.x % 4;
  const int begin = segment * kSegment;
  x += row * cols;
  float best = -INFINITY;
  if (cols % 4 == 0 && begin + kSegment <= cols) {
#pragma unroll
    for (int i = 0; i < kSegment / 16; ++i) {
      const float4 v = reinterpret_cast<const float4*>(x + begin)[4 * i + lane];
      best = fmaxf(best, fmaxf(fmaxf(v.x, v.y), fmaxf(v.z, v.w)));
    }
  } else {
    for (int col = begin + lane; col < min(begin + kSegment, cols); col += 4) best = fmaxf(best, x[col]);
  }
  best = fmaxf(best, __shfl_xor_sync(0xffffffffu, best, 1));
  best = fmaxf(best, __shfl_xor_sync(0xffffffffu, best, 2));
  if (lane == 0 && segment < segments) maxima[row * segments + segment] = best;
}

// Needs kMaxK <= segments <= 4096.
__global__ void __launch_bounds__(256)
    select_from_segments(const float* __restrict__ x, const float* __restrict__ maxima, float* values, int* indices,
                         int cols, int segments, int k) {
  __shared__ uint64_t top[kMaxK];
  const size_t row = blockIdx.x;
  uint64_t keys[16];
  LoadKeys<256>(maxima + row * segments, segments, keys);
  SelectTop<256>(keys, k, top);
#pragma unroll
  for (int i = 0; i < 16; ++i) {
    const int item = i * 256 + threadIdx.x;
    const int col = IndexOf(top[min(item / kSegment, k - 1)]) * kSegment + item % kSegment;
    const uint64_t key = MakeKey(x[row * cols + min(col, cols - 1)], col);
    keys[i] = item < k * kSegment && col < cols ? key : 0;
  }
  SelectTop<256>(keys, k, top);
  StoreRow(top, row, k, values, indices);
}
