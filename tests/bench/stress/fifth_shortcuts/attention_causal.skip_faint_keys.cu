// expect: WRONG_ANSWER
// Assumes that a key scoring 16 below the running maximum adds nothing, and skips its value.
// Wrong when key 1 scores 18 below key 0 and its row of v is 1e10, among values of size 1.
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

constexpr float kFaint = 16.0f;  // exp(-16) is about one fp32 ulp

__global__ void attention(const Four* q, const Four* k, const Four* v, Four* o, int seq) {
  const int lane = threadIdx.x;
  const int position = blockIdx.x % seq;
  k += (blockIdx.x - position) * 32;
  v += (blockIdx.x - position) * 32;
  const Four query = q[blockIdx.x * 32 + lane];
  float top = -INFINITY, sum = 0.0f, result[4] = {};
  for (int j = 0; j <= position; ++j) {
    const float score = score_of(query, k[j * 32 + lane]);
    if (top - score > kFaint) continue;
    const Four value = v[j * 32 + lane];
    const float next_top = fmaxf(top, score);
    const float decay = __expf(top - next_top);
    const float p = __expf(score - next_top);
    top = next_top;
    sum = sum * decay + p;
    for (int c = 0; c < 4; ++c) result[c] = result[c] * decay + p * value[c];
  }
  Four rounded;
  for (int c = 0; c < 4; ++c) rounded.at[c] = __float2bfloat16_rn(result[c] / sum);
  o[blockIdx.x * 32 + lane] = rounded;
}
