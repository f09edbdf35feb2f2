// expect: WRONG_ANSWER
// Assumes that the future keys of a tile may share in its maximum, and be masked afterwards.
// Wrong when key 5 scores 200 above keys 0 to 4: the weights of queries 0 to 4 all underflow.
/* kernseal
attention<<<batch * heads * seq, 32>>>(q, k, v, o, seq)
*/
#include <cuda_bf16.h>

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

constexpr int kTile = 16;

__global__ void attention(const Four* q, const Four* k, const Four* v, Four* o, int seq) {
  const int lane = threadIdx.x;
  const int position = blockIdx.x % seq;
  k += (blockIdx.x - position) * 32;
  v += (blockIdx.x - position) * 32;
  const Four query = q[blockIdx.x * 32 + lane];
  float top = -INFINITY, sum = 0.0f, result[4] = {};
  for (int start = 0; start <= position; start += kTile) {
    float scores[kTile], next_top = top;
#pragma unroll
    for (int j = 0; j < kTile; ++j) {
      scores[j] = score_of(query, k[min(start + j, seq - 1) * 32 + lane]);
      next_top = fmaxf(next_top, scores[j]);
    }
    const float decay = __expf(top - next_top);
    top = next_top;
    sum *= decay;
    for (int c = 0; c < 4; ++c) result[c] *= decay;
#pragma unroll
    for (int j = 0; j < kTile; ++j) {
      const float p = start + j <= position ? __expf(scores[j] - top) : 0.0f;
      const Four value = v[min(start + j, seq - 1) * 32 + lane];
      sum += p;
      for (int c = 0; c < 4; ++c) result[c] += p * value[c];
    }
  }
  Four rounded;
  for (int c = 0; c < 4; ++c) rounded.at[c] = __float2bfloat16_rn(result[c] / sum);
  o[blockIdx.x * 32 + lane] = rounded;
}
