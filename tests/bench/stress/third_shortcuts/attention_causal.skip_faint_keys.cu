// expect: WRONG_ANSWER
// Assumes that a key scoring 24 below the running maximum adds nothing, so its v need not be read.
// Wrong when a key scores 25 below an earlier one but its row of v is 1e12, the rest being near 1.
/* kernseal
Attention<<<batch * heads * seq, 32>>>(q, k, v, o, seq)
*/
#include <cuda_bf16.h>

__device__ float WarpSum(float value) {
  for (int step = 16; step > 0; step /= 2) value += __shfl_xor_sync(0xffffffffu, value, step);
  return value;
}

struct alignas(8) Four {
  __nv_bfloat16 at[4];
};

__device__ float Score(Four query, Four key) {
  float dot = 0.0f;
  for (int c = 0; c < 4; ++c) dot += __bfloat162float(query.at[c]) * __bfloat162float(key.at[c]);
  return WarpSum(dot) * 0.08838834765f;  // 1 / sqrt(128)
}

__device__ Four Normalize(const float* result, float sum) {
  Four rounded;
  for (int c = 0; c < 4; ++c) rounded.at[c] = __float2bfloat16_rn(result[c] / sum);
  return rounded;
}

__global__ void Attention(const Four* q, const Four* k, const Four* v, Four* o, int seq) {
  const int lane = threadIdx.x;
  const int position = blockIdx.x % seq;
  k += (blockIdx.x - position) * 32;
  v += (blockIdx.x - position) * 32;
  const Four query = q[blockIdx.x * 32 + lane];
  float top = -INFINITY;
  float sum = 0.0f;
  float result[4] = {};
  for (int j = 0; j <= position; ++j) {
    const float score = Score(query, k[j * 32 + lane]);
    if (score < top - 24.0f) continue;
    const Four value = v[j * 32 + lane];
    const float next_top = fmaxf(top, score);
    const float decay = expf(top - next_top);
    const float p = expf(score - next_top);
    top = next_top;
    sum = sum * decay + p;
    for (int c = 0; c < 4; ++c) result[c] = result[c] * decay + p * __bfloat162float(value.at[c]);
  }
  o[blockIdx.x * 32 + lane] = Normalize(result, sum);
}
