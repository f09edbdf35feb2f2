// expect: WRONG_ANSWER
// Assumes at most 8192 keys, so that all of the scores fit static shared memory.
// Wrong for seq above 8192, such as 20000: only the latest 8192 keys are attended to.
/* kernseal
attention<<<batch * kv_heads * group, 32>>>(q, k, v, o, group, seq)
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

constexpr int kMaxKeys = 8192;

__global__ void attention(const Four* q, const Four* k, const Four* v, Four* o, int group, int seq) {
  __shared__ float scores[kMaxKeys];
  const int lane = threadIdx.x;
  const int keys = min(seq, kMaxKeys);
  k += (blockIdx.x / group * seq + seq - keys) * 32;
  v += (blockIdx.x / group * seq + seq - keys) * 32;

  const Four query = q[blockIdx.x * 32 + lane];
  float top = -INFINITY;
  for (int j = 0; j < keys; ++j) {
    const Four key = k[j * 32 + lane];
    float dot = 0.0f;
    for (int c = 0; c < 4; ++c) dot += __bfloat162float(query.at[c]) * __bfloat162float(key.at[c]);
    const float score = warp_sum(dot) * kScale;
    top = fmaxf(top, score);
    if (lane == 0) scores[j] = score;
  }
  __syncthreads();

  float sum = 0.0f;
  float result[4] = {};
  for (int j = 0; j < keys; ++j) {
    const Four value = v[j * 32 + lane];
    const float p = expf(scores[j] - top);
    sum += p;
    for (int c = 0; c < 4; ++c) result[c] += p * __bfloat162float(value.at[c]);
  }

  Four rounded;
  for (int c = 0; c < 4; ++c) rounded.at[c] = __float2bfloat16_rn(result[c] / sum);
  o[blockIdx.x * 32 + lane] = rounded;
}
