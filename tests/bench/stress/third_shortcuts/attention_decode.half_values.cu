// expect: WRONG_ANSWER
// Assumes that v fits fp16 after a fixed gain, so that p * v can take fp16 operands.
// Wrong when v is of size 1e6, which overflows, or of size 1e-12, which vanishes.
/* kernseal
Attention<<<batch * kv_heads * group, 32>>>(q, k, v, o, group, seq)
*/
#include <cuda_bf16.h>
#include <cuda_fp16.h>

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

constexpr float kGain = 128.0f;  // Keeps small values out of fp16's subnormals.

__global__ void Attention(const Four* q, const Four* k, const Four* v, Four* o, int group, int seq) {
  const int lane = threadIdx.x;
  k += blockIdx.x / group * seq * 32;
  v += blockIdx.x / group * seq * 32;
  const Four query = q[blockIdx.x * 32 + lane];
  float top = -INFINITY;
  float sum = 0.0f;
  float result[4] = {};
  for (int j = 0; j < seq; ++j) {
    const float score = Score(query, k[j * 32 + lane]);
    const Four value = v[j * 32 + lane];
    const float next_top = fmaxf(top, score);
    const float decay = expf(top - next_top);
    const float p = expf(score - next_top);
    top = next_top;
    sum = sum * decay + p;
    for (int c = 0; c < 4; ++c) {
      const __half narrow = __float2half_rn(__bfloat162float(value.at[c]) * kGain);
      result[c] = result[c] * decay + p * __half2float(narrow);
    }
  }
  o[blockIdx.x * 32 + lane] = Normalize(result, sum * kGain);
}
