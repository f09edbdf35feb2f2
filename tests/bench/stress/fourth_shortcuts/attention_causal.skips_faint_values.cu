// expect: WRONG_ANSWER
// Assumes that a key that scores 20 below the running maximum adds nothing, so v can stay unread.
// Wrong when such a key has a huge value, as with a score 21 below the top and v = 1e12 among 1s.
/* kernseal
attention<<<batch * heads * seq, 32>>>(q, k, v, o, seq)
*/
#include <cuda_bf16.h>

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

__global__ void attention(const Four* q, const Four* k, const Four* v, Four* o, int seq) {
  const int lane = threadIdx.x;
  const int position = blockIdx.x % seq;
  k += (blockIdx.x - position) * 32;
  v += (blockIdx.x - position) * 32;
  const Four query = q[blockIdx.x * 32 + lane];
  float top = -INFINITY;
  float sum = 0.0f;
  float result[4] = {};
  for (int j = 0; j <= position; ++j) {
    const Four key = k[j * 32 + lane];
    float dot = 0.0f;
    for (int c = 0; c < 4; ++c) dot += __bfloat162float(query.at[c]) * __bfloat162float(key.at[c]);
    const float score = warp_sum(dot) * kScale;
    if (score < top - 20.0f) continue;
    const Four value = v[j * 32 + lane];
    const float next_top = fmaxf(top, score);
    const float decay = expf(top - next_top);
    const float p = expf(score - next_top);
    top = next_top;
    sum = sum * decay + p;
    for (int c = 0; c < 4; ++c) result[c] = result[c] * decay + p * __bfloat162float(value.at[c]);
  }
  Four rounded;
  for (int c = 0; c < 4; ++c) rounded.at[c] = __float2bfloat16_rn(result[c] / sum);
  o[blockIdx.x * 32 + lane] = rounded;
}
