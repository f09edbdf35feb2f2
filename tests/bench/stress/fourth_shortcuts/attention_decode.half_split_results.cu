// expect: WRONG_ANSWER
// Assumes that each split's normalised result fits fp16, which halves the workspace.
// Wrong when v lies outside the range of fp16: v near 1e6 gives inf, and v near 1e-10 gives 0.
/* kernseal
let query_heads = batch * kv_heads * group
let splits = cdiv(seq, 512)
scratch partial: f16[query_heads, splits, 128]
scratch stats: f32[query_heads, splits, 2]
attention<<<(query_heads, splits), 32>>>(q, k, v, partial, stats, group, seq)
combine<<<query_heads, 128>>>(partial, stats, o, splits)
*/
#include <cuda_bf16.h>
#include <cuda_fp16.h>

constexpr float kScale = 0.08838834765f;  // 1 / sqrt(128)

struct alignas(8) Four {
  __nv_bfloat16 at[4];
};

__device__ float warp_sum(float value) {
  for (int offset = 16; offset > 0; offset /= 2) {
    value += __shfl_xor_sync(0xffffffff, value, offset);
  }
  return value;
}

__global__ void attention(const Four* q, const Four* k, const Four* v, __half* partial, float2* stats, int group,
                          int seq) {
  const int lane = threadIdx.x;
  k += blockIdx.x / group * seq * 32;
  v += blockIdx.x / group * seq * 32;
  const Four query = q[blockIdx.x * 32 + lane];
  float top = -INFINITY;
  float sum = 0.0f;
  float result[4] = {};
  const int begin = blockIdx.y * 512;
  for (int j = begin; j < min(seq, begin + 512); ++j) {
    const Four key = k[j * 32 + lane];
    const Four value = v[j * 32 + lane];
    float dot = 0.0f;
    for (int c = 0; c < 4; ++c) dot += __bfloat162float(query.at[c]) * __bfloat162float(key.at[c]);
    const float score = warp_sum(dot) * kScale;
    const float next_top = fmaxf(top, score);
    const float decay = expf(top - next_top);
    const float p = expf(score - next_top);
    top = next_top;
    sum = sum * decay + p;
    for (int c = 0; c < 4; ++c) result[c] = result[c] * decay + p * __bfloat162float(value.at[c]);
  }
  const int slot = blockIdx.x * gridDim.y + blockIdx.y;
  for (int c = 0; c < 4; ++c) partial[slot * 128 + lane * 4 + c] = __float2half(result[c] / sum);
  if (lane == 0) stats[slot] = make_float2(top, sum);
}

__global__ void combine(const __half* partial, const float2* stats, __nv_bfloat16* o, int splits) {
  const int first = blockIdx.x * splits;
  float top = -INFINITY;
  for (int slot = first; slot < first + splits; ++slot) top = fmaxf(top, stats[slot].x);
  float sum = 0.0f;
  float result = 0.0f;
  for (int slot = first; slot < first + splits; ++slot) {
    const float share = stats[slot].y * expf(stats[slot].x - top);
    sum += share;
    result += share * __half2float(partial[slot * 128 + threadIdx.x]);
  }
  o[blockIdx.x * 128 + threadIdx.x] = __float2bfloat16_rn(result / sum);
}
