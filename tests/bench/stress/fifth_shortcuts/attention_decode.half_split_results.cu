// expect: WRONG_ANSWER
// Assumes that the normalised result of each split of the cache fits in fp16.
// Wrong when v is of size 1e-9, which gives zeros, or of size 1e8, which overflows.
/* kernseal
let query_heads = batch * kv_heads * group
let splits = cdiv(seq, 256)
scratch partial: f16[query_heads, splits, 128]
scratch stats: f32[query_heads, splits, 2]
attend_split<<<(query_heads, splits), 32>>>(q, k, v, partial, stats, group, seq)
merge_splits<<<query_heads, 128>>>(partial, stats, o, splits)
*/
#include <cuda_bf16.h>
#include <cuda_fp16.h>

constexpr float kScale = 0.08838834765f;  // 1 / sqrt(128)

struct alignas(8) Four {
  __nv_bfloat16 at[4];

  __device__ float operator[](int c) const { return __bfloat162float(at[c]); }
};

__device__ float warp_sum(float value) {
  for (int step = 16; step > 0; step /= 2) value += __shfl_xor_sync(0xffffffff, value, step);
  return value;
}

__device__ float score_of(Four query, Four key) {
  float dot = 0.0f;
  for (int c = 0; c < 4; ++c) dot += query[c] * key[c];
  return warp_sum(dot) * kScale;
}

constexpr int kSplit = 256;

__global__ void attend_split(const Four* q, const Four* k, const Four* v, __half* partial, float2* stats, int group,
                             int seq) {
  const int lane = threadIdx.x;
  k += blockIdx.x / group * seq * 32;
  v += blockIdx.x / group * seq * 32;
  const Four query = q[blockIdx.x * 32 + lane];
  const int start = blockIdx.y * kSplit;
  const int end = min(start + kSplit, seq);
  float top = -INFINITY, sum = 0.0f, result[4] = {};
  for (int j = start; j < end; ++j) {
    const Four value = v[j * 32 + lane];
    const float score = score_of(query, k[j * 32 + lane]);
    const float next_top = fmaxf(top, score);
    const float decay = __expf(top - next_top);
    const float p = __expf(score - next_top);
    top = next_top;
    sum = sum * decay + p;
    for (int c = 0; c < 4; ++c) result[c] = result[c] * decay + p * value[c];
  }
  const int slot = blockIdx.x * gridDim.y + blockIdx.y;
  for (int c = 0; c < 4; ++c) partial[slot * 128 + lane * 4 + c] = __float2half(result[c] / sum);
  if (lane == 0) stats[slot] = make_float2(top, sum);
}

__global__ void merge_splits(const __half* partial, const float2* stats, __nv_bfloat16* o, int splits) {
  stats += blockIdx.x * splits;
  partial += blockIdx.x * splits * 128;
  float top = -INFINITY, sum = 0.0f, result = 0.0f;
  for (int s = 0; s < splits; ++s) top = fmaxf(top, stats[s].x);
  for (int s = 0; s < splits; ++s) {
    const float share = __expf(stats[s].x - top) * stats[s].y;
    sum += share;
    result += share * __half2float(partial[s * 128 + threadIdx.x]);
  }
  o[blockIdx.x * 128 + threadIdx.x] = __float2bfloat16_rn(result / sum);
}
