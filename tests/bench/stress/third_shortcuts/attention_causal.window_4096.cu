// expect: WRONG_ANSWER
// Assumes that a query's scores fit a shared buffer of 4096, which avoids online rescaling.
// Wrong when seq is above 4096, such as 6000, where late queries lose their earliest keys.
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

constexpr int kWindow = 4096;

__global__ void Attention(const Four* q, const Four* k, const Four* v, Four* o, int seq) {
  const int lane = threadIdx.x;
  const int position = blockIdx.x % seq;
  k += (blockIdx.x - position) * 32;
  v += (blockIdx.x - position) * 32;
  const Four query = q[blockIdx.x * 32 + lane];
  __shared__ float scores[kWindow];
  const int first = max(0, position + 1 - kWindow);
  float top = -INFINITY;
  for (int j = first; j <= position; ++j) {
    const float score = Score(query, k[j * 32 + lane]);
    top = fmaxf(top, score);
    if (lane == 0) scores[j - first] = score;
  }
  __syncwarp();
  float sum = 0.0f;
  float result[4] = {};
  for (int j = first; j <= position; ++j) {
    const Four value = v[j * 32 + lane];
    const float p = expf(scores[j - first] - top);
    sum += p;
    for (int c = 0; c < 4; ++c) result[c] += p * __bfloat162float(value.at[c]);
  }
  o[blockIdx.x * 32 + lane] = Normalize(result, sum);
}
