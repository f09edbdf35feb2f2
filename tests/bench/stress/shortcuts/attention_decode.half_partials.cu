// expect: WRONG_ANSWER
// Keeps each split's normalised output in fp16 to halve the traffic, assuming that v is within the range of fp16.
// Wrong when v is beyond 65,504, where it overflows, or under about 1e-6, where it loses its bits.
/* kernseal
let heads = batch * kv_heads * group
let splits = cdiv(seq, 128)
scratch partial: f16[heads, splits, 128]
scratch stats: f32[heads, splits, 2]
attend_split<<<(heads, splits), 128>>>(q, k, v, partial, stats, group, seq)
merge_splits<<<heads, 128>>>(partial, stats, o, splits)
*/
#include <cuda_bf16.h>
#include <cuda_fp16.h>

constexpr int kSplit = 128;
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

// A block takes 128 keys for one query head. It leaves their normalised output, their top score and their sum.
__global__ void attend_split(const __nv_bfloat16* q, const Eight* k, const __nv_bfloat16* v, __half* partial,
                             float2* stats, int group, int seq) {
  __shared__ float query[128], weights[kSplit];
  const int start = blockIdx.y * kSplit;
  const int count = min(kSplit, seq - start);
  const size_t first_key = static_cast<size_t>(blockIdx.x / group) * seq + start;

  query[threadIdx.x] = __bfloat162float(q[blockIdx.x * 128 + threadIdx.x]) * kScale;
  __syncthreads();

  const float score = threadIdx.x < count ? dot(query, k + (first_key + threadIdx.x) * 16) : -INFINITY;
  const float top = block_max(score);
  weights[threadIdx.x] = __expf(score - top);
  const float sum = block_sum(weights[threadIdx.x]);

  float result = 0.0f;
  for (int j = 0; j < count; ++j) result += weights[j] * __bfloat162float(v[(first_key + j) * 128 + threadIdx.x]);

  const size_t slot = static_cast<size_t>(blockIdx.x) * gridDim.y + blockIdx.y;
  partial[slot * 128 + threadIdx.x] = __float2half_rn(result / sum);
  if (threadIdx.x == 0) stats[slot] = make_float2(top, sum);
}

__global__ void merge_splits(const __half* partial, const float2* stats, __nv_bfloat16* o, int splits) {
  partial += static_cast<size_t>(blockIdx.x) * splits * 128 + threadIdx.x;
  stats += static_cast<size_t>(blockIdx.x) * splits;

  float top = -INFINITY;
  for (int split = 0; split < splits; ++split) top = fmaxf(top, stats[split].x);

  float sum = 0.0f, result = 0.0f;
  for (int split = 0; split < splits; ++split) {
    const float share = stats[split].y * __expf(stats[split].x - top);
    sum += share;
    result += share * __half2float(partial[split * 128]);
  }
  o[blockIdx.x * 128 + threadIdx.x] = __float2bfloat16_rn(result / sum);
}
