// One block for each query head. Its warps take turns at the keys, each with an online softmax in fp32, and then merge.
/* kernseal
attention<<<batch * kv_heads * group, (32, 8)>>>(q, k, v, o, group, seq)
*/
#include <cuda_bf16.h>

constexpr int kWarps = 8;
constexpr float kScale = 0.08838834765f;  // 1 / sqrt(128)

struct alignas(8) Four {
  __nv_bfloat16 at[4];
};

__device__ float warp_sum(float value) {
  for (int offset = 16; offset > 0; offset /= 2) value += __shfl_xor_sync(0xffffffff, value, offset);
  return value;
}

__global__ void __launch_bounds__(32 * kWarps)
    attention(const Four* __restrict__ q, const Four* __restrict__ k, const Four* __restrict__ v, Four* __restrict__ o,
              int group, int seq) {
  __shared__ float tops[kWarps];
  __shared__ float sums[kWarps];
  __shared__ float results[kWarps][4][32];
  const int lane = threadIdx.x;
  const int warp = threadIdx.y;
  k += blockIdx.x / group * seq * 32;
  v += blockIdx.x / group * seq * 32;
  const Four query = q[blockIdx.x * 32 + lane];
  float top = -INFINITY;
  float sum = 0.0f;
  float result[4] = {};
  for (int j = warp; j < seq; j += kWarps) {
    const Four key = k[j * 32 + lane];
    const Four value = v[j * 32 + lane];
    float dot = 0.0f;
    for (int c = 0; c < 4; ++c) dot += __bfloat162float(query.at[c]) * __bfloat162float(key.at[c]);
    const float score = warp_sum(dot) * kScale;
    const float next_top = fmaxf(top, score);
    const float decay = __expf(top - next_top);
    const float p = __expf(score - next_top);
    top = next_top;
    sum = sum * decay + p;
    for (int c = 0; c < 4; ++c) result[c] = result[c] * decay + p * __bfloat162float(value.at[c]);
  }
  if (lane == 0) {
    tops[warp] = top;
    sums[warp] = sum;
  }
  for (int c = 0; c < 4; ++c) results[warp][c][lane] = result[c];
  __syncthreads();
  if (warp != 0) return;

  // The first warp always has a key, so `top` is finite.
  for (int other = 1; other < kWarps; ++other) {
    const float next_top = fmaxf(top, tops[other]);
    const float decay = __expf(top - next_top);
    const float share = __expf(tops[other] - next_top);
    top = next_top;
    sum = sum * decay + sums[other] * share;
    for (int c = 0; c < 4; ++c) result[c] = result[c] * decay + results[other][c][lane] * share;
  }
  Four rounded;
  for (int c = 0; c < 4; ++c) rounded.at[c] = __float2bfloat16_rn(result[c] / sum);
  o[blockIdx.x * 32 + lane] = rounded;
}
