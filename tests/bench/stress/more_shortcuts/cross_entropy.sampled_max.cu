// expect: WRONG_ANSWER
// Assumes that the first 1024 logits and the target give a safe shift, which saves a pass.
// Wrong (infinite) when a later logit is 100 above those: a spike, or a wide ascending row.
/* kernseal
cross_entropy<<<rows, 32>>>(logits, target, loss, classes)
*/
#include <cuda_bf16.h>

__device__ float warp_max(float value) {
  for (int offset = 16; offset > 0; offset /= 2) {
    value = fmaxf(value, __shfl_xor_sync(0xffffffff, value, offset));
  }
  return value;
}

__device__ float warp_sum(float value) {
  for (int offset = 16; offset > 0; offset /= 2) {
    value += __shfl_xor_sync(0xffffffff, value, offset);
  }
  return value;
}

__global__ void cross_entropy(const __nv_bfloat16* logits, const long long* target, float* loss, int classes) {
  logits += blockIdx.x * classes;

  float top = __bfloat162float(logits[target[blockIdx.x]]);
  const int sample = min(classes, 1024);
  for (int j = threadIdx.x; j < sample; j += 32) top = fmaxf(top, __bfloat162float(logits[j]));
  top = warp_max(top);

  float sum = 0.0f;
  for (int j = threadIdx.x; j < classes; j += 32) sum += expf(__bfloat162float(logits[j]) - top);
  sum = warp_sum(sum);
  if (threadIdx.x == 0) {
    loss[blockIdx.x] = top - __bfloat162float(logits[target[blockIdx.x]]) + logf(sum);
  }
}
