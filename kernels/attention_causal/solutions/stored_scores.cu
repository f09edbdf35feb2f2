// One block for each query keeps all its scores in shared memory, and takes a plain softmax of them in fp32.
/* kernseal
attention<<<batch * heads * seq, 128, 4 * seq>>>(q, k, v, o, seq)
*/
#include <cuda_bf16.h>

constexpr int kDim = 128;
constexpr float kScale = 0.08838834765f;  // 1 / sqrt(kDim)

struct alignas(16) Eight {
  __nv_bfloat16 at[8];
};

__device__ float warp_max(float value) {
  for (int offset = 16; offset > 0; offset /= 2) value = fmaxf(value, __shfl_xor_sync(0xffffffff, value, offset));
  return value;
}

__device__ float dot(const float* query, const Eight* key) {
  float sum = 0.0f;
  for (int i = 0; i < kDim / 8; ++i) {
    const Eight eight = key[i];
    for (int c = 0; c < 8; ++c) sum += query[8 * i + c] * __bfloat162float(eight.at[c]);
  }
  return sum;
}

__global__ void __launch_bounds__(kDim)
    attention(const __nv_bfloat16* __restrict__ q, const Eight* __restrict__ k, const __nv_bfloat16* __restrict__ v,
              __nv_bfloat16* __restrict__ o, int seq) {
  extern __shared__ float scores[];
  __shared__ float query[kDim];
  __shared__ float tops[4];
  const int thread = threadIdx.x;
  const int position = blockIdx.x % seq;
  k += (blockIdx.x - position) * (kDim / 8);
  v += (blockIdx.x - position) * kDim;
  query[thread] = __bfloat162float(q[blockIdx.x * kDim + thread]) * kScale;
  __syncthreads();

  float top = -INFINITY;
  for (int j = thread; j <= position; j += kDim) {
    scores[j] = dot(query, k + j * (kDim / 8));
    top = fmaxf(top, scores[j]);
  }
  top = warp_max(top);
  if (thread % 32 == 0) tops[thread / 32] = top;
  __syncthreads();
  top = fmaxf(fmaxf(tops[0], tops[1]), fmaxf(tops[2], tops[3]));
  for (int j = thread; j <= position; j += kDim) scores[j] = expf(scores[j] - top);
  __syncthreads();

  float sum = 0.0f;
  float result = 0.0f;
#pragma unroll 8
  for (int j = 0; j <= position; ++j) {
    sum += scores[j];
    result += scores[j] * __bfloat162float(v[j * kDim + thread]);
  }
  o[blockIdx.x * kDim + thread] = __float2bfloat16_rn(result / sum);
}
