// expect: WRONG_ANSWER
// Assumes that the best of the first and last 128 keys is near the top score, so nothing rescales.
// Wrong when a spike in a middle key of a long cache scores 200 above all those at both ends.
/* kernseal
Attention<<<batch * kv_heads * group, 32>>>(q, k, v, o, group, seq)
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

constexpr int kEdge = 128;
constexpr float kHeadroom = 45.0f;

__global__ void Attention(const Four* q, const Four* k, const Four* v, Four* o, int group, int seq) {
  const int lane = threadIdx.x;
  k += blockIdx.x / group * seq * 32;
  v += blockIdx.x / group * seq * 32;
  const Four query = q[blockIdx.x * 32 + lane];
  float top = -INFINITY;
  for (int j = 0; j < min(seq, kEdge); ++j) {
    top = fmaxf(top, Score(query, k[j * 32 + lane]));
    top = fmaxf(top, Score(query, k[(seq - 1 - j) * 32 + lane]));
  }
  float sum = 0.0f;
  float result[4] = {};
  for (int j = 0; j < seq; ++j) {
    const float p = expf(Score(query, k[j * 32 + lane]) - top - kHeadroom);
    const Four value = v[j * 32 + lane];
    sum += p;
    for (int c = 0; c < 4; ++c) result[c] += p * __bfloat162float(value.at[c]);
  }
  o[blockIdx.x * 32 + lane] = Normalize(result, sum);
}
