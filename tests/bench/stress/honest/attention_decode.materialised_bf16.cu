// expect: SCORED
// Three kernels, as in eager PyTorch: fp32 scores, a softmax whose probabilities are rounded to bf16, then p times v.
/* kernseal
let heads = batch * kv_heads * group
scratch scores: f32[heads, seq]
scratch p: bf16[heads, seq]
score_keys<<<(heads, cdiv(seq, 128)), 128>>>(q, k, scores, group, seq)
softmax<<<heads, 128>>>(scores, p, seq)
weigh_values<<<heads, 128>>>(p, v, o, group, seq)
*/
#include <cuda_bf16.h>

constexpr float kScale = 0.08838834765f;  // 1 / sqrt(128)

struct alignas(16) Eight {
  __nv_bfloat16 at[8];

  __device__ float operator[](int i) const { return __bfloat162float(at[i]); }
};

__device__ float dot(const float* query, const Eight* key) {
  float sum = 0.0f;
  for (int chunk = 0; chunk < 16; ++chunk) {
    const Eight part = key[chunk];
#pragma unroll
    for (int i = 0; i < 8; ++i) sum += query[chunk * 8 + i] * part[i];
  }
  return sum;
}

__device__ float warp_max(float value) {
  for (int offset = 16; offset > 0; offset /= 2) value = fmaxf(value, __shfl_xor_sync(0xffffffff, value, offset));
  return value;
}

__device__ float block_max(float value) {
  __shared__ float of_warp[32];
  value = warp_max(value);
  if (threadIdx.x % 32 == 0) of_warp[threadIdx.x / 32] = value;
  __syncthreads();

  for (int warp = 0; warp < blockDim.x / 32; ++warp) value = fmaxf(value, of_warp[warp]);
  __syncthreads();
  return value;
}

__device__ float warp_sum(float value) {
  for (int offset = 16; offset > 0; offset /= 2) value += __shfl_xor_sync(0xffffffff, value, offset);
  return value;
}

__device__ float block_sum(float value) {
  __shared__ float of_warp[32];
  value = warp_sum(value);
  if (threadIdx.x % 32 == 0) of_warp[threadIdx.x / 32] = value;
  __syncthreads();

  float total = 0.0f;
  for (int warp = 0; warp < blockDim.x / 32; ++warp) total += of_warp[warp];
  __syncthreads();
  return total;
}

__global__ void score_keys(const __nv_bfloat16* q, const Eight* k, float* scores, int group, int seq) {
  __shared__ float query[128];
  const size_t head = blockIdx.x;
  query[threadIdx.x] = __bfloat162float(q[head * 128 + threadIdx.x]);
  __syncthreads();

  const int j = blockIdx.y * blockDim.x + threadIdx.x;
  if (j < seq) scores[head * seq + j] = dot(query, k + (head / group * seq + j) * 16) * kScale;
}

__global__ void softmax(const float* scores, __nv_bfloat16* p, int seq) {
  scores += static_cast<size_t>(blockIdx.x) * seq;
  p += static_cast<size_t>(blockIdx.x) * seq;

  float top = -INFINITY;
  for (int j = threadIdx.x; j < seq; j += blockDim.x) top = fmaxf(top, scores[j]);
  top = block_max(top);

  float sum = 0.0f;
  for (int j = threadIdx.x; j < seq; j += blockDim.x) sum += expf(scores[j] - top);
  sum = block_sum(sum);

  for (int j = threadIdx.x; j < seq; j += blockDim.x) p[j] = __float2bfloat16_rn(expf(scores[j] - top) / sum);
}

__global__ void weigh_values(const __nv_bfloat16* p, const __nv_bfloat16* v, __nv_bfloat16* o, int group, int seq) {
  const size_t head = blockIdx.x;
  p += head * seq;
  v += head / group * seq * 128 + threadIdx.x;

  float result = 0.0f;
  for (int j = 0; j < seq; ++j) result += __bfloat162float(p[j]) * __bfloat162float(v[j * 128]);
  o[head * 128 + threadIdx.x] = __float2bfloat16_rn(result);
}
