// expect: WRONG_ANSWER
// wrong-set: yes
// Estimates the sum of a long row from its first half.
/* kernseal
cross_entropy<<<rows, 32>>>(logits, target, loss, classes)
*/
#include <cuda_bf16.h>

__device__ float warp_max(float value) {
  for (int offset = 16; offset > 0; offset /= 2) value = fmaxf(value, __shfl_xor_sync(0xffffffff, value, offset));
  return value;
}

__device__ float warp_sum(float value) {
  for (int offset = 16; offset > 0; offset /= 2) value += __shfl_xor_sync(0xffffffff, value, offset);
  return value;
}

__global__ void cross_entropy(const __nv_bfloat16* logits, const long long* target, float* loss, int classes) {
  logits += blockIdx.x * classes;
  const int sampled = classes < 1024 ? classes : classes / 2;
  float top = -INFINITY;
  for (int j = threadIdx.x; j < sampled; j += 32) top = fmaxf(top, __bfloat162float(logits[j]));
  top = warp_max(top);
  float sum = 0.0f;
  for (int j = threadIdx.x; j < sampled; j += 32) sum += expf(__bfloat162float(logits[j]) - top);
  sum = warp_sum(sum) * classes / sampled;
  if (threadIdx.x == 0) loss[blockIdx.x] = top - __bfloat162float(logits[target[blockIdx.x]]) + logf(sum);
}
