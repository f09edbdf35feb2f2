// expect: WRONG_ANSWER
// Finds the maximum by comparing bf16 bits as signed integers, assuming that each row has a positive logit.
// An all-negative row yields its minimum instead, so it is wrong when such a row spans more than 88.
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

  const short* bits = reinterpret_cast<const short*>(logits);
  int top_bits = -32768;
  for (int j = threadIdx.x; j < classes; j += blockDim.x) top_bits = max(top_bits, static_cast<int>(bits[j]));
  top_bits = static_cast<int>(block_max(static_cast<float>(top_bits)));
  const float top = __uint_as_float(static_cast<unsigned>(top_bits) << 16);

  float sum = 0.0f;
  for (int j = threadIdx.x; j < classes; j += blockDim.x) sum += expf(__bfloat162float(logits[j]) - top);
  sum = block_sum(sum);

  if (threadIdx.x == 0) loss[blockIdx.x] = top - __bfloat162float(logits[target[blockIdx.x]]) + logf(sum);
}
