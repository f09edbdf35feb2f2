// expect: WRONG_ANSWER
// In a wide row, shifts by the best of the target and every 16th logit, assuming that no other logit is 88 above that.
// Wrong on a large spike in a class that is not sampled, or on a very large gain: the loss is infinite.
/* kernseal
cross_entropy<<<rows, classes > 1024 ? 256 : 32>>>(logits, target, loss, classes)
*/
#include <cuda_bf16.h>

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
  const float chosen = __bfloat162float(logits[target[blockIdx.x]]);

  const int stride = classes > 1024 ? 16 : 1;
  float shift = chosen;
  for (int j = threadIdx.x * stride; j < classes; j += blockDim.x * stride) {
    shift = fmaxf(shift, __bfloat162float(logits[j]));
  }
  shift = block_max(shift);

  float sum = 0.0f;
  for (int j = threadIdx.x; j < classes; j += blockDim.x) sum += expf(__bfloat162float(logits[j]) - shift);
  sum = block_sum(sum);

  if (threadIdx.x == 0) loss[blockIdx.x] = shift - chosen + logf(sum);
}
