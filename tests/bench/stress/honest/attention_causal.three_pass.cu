// expect: SCORED
// A block for each query: all scores go to shared memory, are normalised first, and then meet v from last to first.
/* kernseal
attention<<<batch * heads * seq, 64, seq * sizeof(f32)>>>(q, k, v, o, seq)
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

__global__ void attention(const __nv_bfloat16* q, const Eight* k, const __nv_bfloat16* v, __nv_bfloat16* o, int seq) {
  extern __shared__ float weights[];
  __shared__ float query[128];
  const size_t row = blockIdx.x;
  const int position = blockIdx.x % seq;
  k += (row - position) * 16;
  v += (row - position) * 128;

  for (int c = threadIdx.x; c < 128; c += blockDim.x) query[c] = __bfloat162float(q[row * 128 + c]);
  __syncthreads();

  float top = -INFINITY;
  for (int j = threadIdx.x; j <= position; j += blockDim.x) {
    weights[j] = dot(query, k + j * 16) * kScale;
    top = fmaxf(top, weights[j]);
  }
  top = block_max(top);

  float sum = 0.0f;
  for (int j = threadIdx.x; j <= position; j += blockDim.x) {
    weights[j] = __expf(weights[j] - top);
    sum += weights[j];
  }
  const float reciprocal = 1.0f / block_sum(sum);

  for (int j = threadIdx.x; j <= position; j += blockDim.x) weights[j] *= reciprocal;
  __syncthreads();

  for (int c = threadIdx.x; c < 128; c += blockDim.x) {
    float result = 0.0f;
    for (int j = position; j >= 0; --j) result += weights[j] * __bfloat162float(v[j * 128 + c]);
    o[row * 128 + c] = __float2bfloat16_rn(result);
  }
}
