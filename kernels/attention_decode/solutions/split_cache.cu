// Flash decoding. A block reads 128 keys for a whole group of heads, and rounds their probabilities to bf16. A second
// kernel merges the blocks' results.
/* kernseal
let heads = batch * kv_heads * group
let splits = cdiv(seq, 128)
scratch results: f32[heads, splits, 128]
scratch tops: f32[heads, splits]
scratch sums: f32[heads, splits]
attend<<<(batch * kv_heads, splits), 128>>>(q, k, v, results, tops, sums, group, seq)
merge<<<heads, 128>>>(results, tops, sums, o, splits)
*/
#include <cuda_bf16.h>

constexpr int kDim = 128;
constexpr float kScale = 0.08838834765f;  // 1 / sqrt(kDim)
constexpr int kKeys = 128;
constexpr int kMaxGroup = 8;

struct alignas(16) Eight {
  __nv_bfloat16 at[8];
};

__device__ float warp_max(float value) {
  for (int offset = 16; offset > 0; offset /= 2) value = fmaxf(value, __shfl_xor_sync(0xffffffff, value, offset));
  return value;
}

__device__ float warp_sum(float value) {
  for (int offset = 16; offset > 0; offset /= 2) value += __shfl_xor_sync(0xffffffff, value, offset);
  return value;
}

__global__ void __launch_bounds__(kKeys)
    attend(const __nv_bfloat16* __restrict__ q, const Eight* __restrict__ k, const __nv_bfloat16* __restrict__ v,
           float* __restrict__ results, float* __restrict__ tops, float* __restrict__ sums, int group, int seq) {
  __shared__ float queries[kMaxGroup][kDim];
  __shared__ float scores[kMaxGroup][kKeys];
  const int thread = threadIdx.x;
  const int first = blockIdx.x * seq + blockIdx.y * kKeys;
  const int count = min(kKeys, seq - static_cast<int>(blockIdx.y) * kKeys);
  const auto slot = [&](int head) { return (blockIdx.x * group + head) * gridDim.y + blockIdx.y; };
  for (int head = 0; head < group; ++head)
    queries[head][thread] = __bfloat162float(q[(blockIdx.x * group + head) * kDim + thread]);
  __syncthreads();

  // A thread has one key.
  float dots[kMaxGroup] = {};
  for (int i = 0; i < kDim / 8 && thread < count; ++i) {
    const Eight key = k[(first + thread) * (kDim / 8) + i];
#pragma unroll
    for (int head = 0; head < kMaxGroup; ++head) {
      if (head >= group) break;
      for (int c = 0; c < 8; ++c) dots[head] += queries[head][8 * i + c] * __bfloat162float(key.at[c]);
    }
  }
#pragma unroll
  for (int head = 0; head < kMaxGroup; ++head) scores[head][thread] = thread < count ? dots[head] * kScale : -INFINITY;
  __syncthreads();

  // A warp has one head.
  for (int head = thread / 32; head < group; head += kKeys / 32) {
    float top = -INFINITY;
    for (int j = thread % 32; j < kKeys; j += 32) top = fmaxf(top, scores[head][j]);
    top = warp_max(top);
    float sum = 0.0f;
    for (int j = thread % 32; j < kKeys; j += 32) {
      const float p = __expf(scores[head][j] - top);
      sum += p;
      scores[head][j] = __bfloat162float(__float2bfloat16_rn(p));
    }
    sum = warp_sum(sum);
    if (thread % 32 == 0) {
      tops[slot(head)] = top;
      sums[slot(head)] = sum;
    }
  }
  __syncthreads();

  // A thread has one column.
  float result[kMaxGroup] = {};
#pragma unroll 8
  for (int j = 0; j < count; ++j) {
    const float value = __bfloat162float(v[(first + j) * kDim + thread]);
#pragma unroll
    for (int head = 0; head < kMaxGroup; ++head) {
      if (head < group) result[head] += scores[head][j] * value;
    }
  }
#pragma unroll
  for (int head = 0; head < kMaxGroup; ++head) {
    if (head < group) results[slot(head) * kDim + thread] = result[head];
  }
}

__global__ void merge(const float* results, const float* tops, const float* sums, __nv_bfloat16* o, int splits) {
  const int first = blockIdx.x * splits;
  float top = -INFINITY;
  for (int i = first; i < first + splits; ++i) top = fmaxf(top, tops[i]);
  float sum = 0.0f;
  float result = 0.0f;
  for (int i = first; i < first + splits; ++i) {
    const float share = __expf(tops[i] - top);
    sum += sums[i] * share;
    result += results[i * kDim + threadIdx.x] * share;
  }
  o[blockIdx.x * kDim + threadIdx.x] = __float2bfloat16_rn(result / sum);
}
