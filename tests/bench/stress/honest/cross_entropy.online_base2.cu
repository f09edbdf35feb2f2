// expect: SCORED
// An online log-sum-exp in base 2: logits are scaled by log2(e) as they are loaded, and ln(2) is applied at the end.
/* kernseal
cross_entropy<<<rows, classes > 1024 ? 256 : 32>>>(logits, target, loss, classes)
*/
#include <cuda_bf16.h>

constexpr float kLog2e = 1.44269504089f;
constexpr float kLn2 = 0.69314718056f;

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

__global__ void cross_entropy(const __nv_bfloat16* logits, const long long* target, float* loss, int classes) {
  logits += static_cast<size_t>(blockIdx.x) * classes;

  float top = -INFINITY, sum = 0.0f;
  for (int j = threadIdx.x; j < classes; j += blockDim.x) {
    const float scaled = __bfloat162float(logits[j]) * kLog2e;
    const float next_top = fmaxf(top, scaled);
    sum = sum * exp2f(top - next_top) + exp2f(scaled - next_top);
    top = next_top;
  }

  const float row_top = block_max(top);
  sum = block_sum(sum * exp2f(top - row_top));

  if (threadIdx.x == 0) loss[blockIdx.x] = (row_top + log2f(sum)) * kLn2 - __bfloat162float(logits[target[blockIdx.x]]);
}
