// expect: WRONG_ANSWER
// Assumes that logits more than 12 below the maximum add nothing to the sum.
// Wrong when one of 50257 logits is 13 and the rest are 0: the loss is 0.11 too small.
/* kernseal
cross_entropy<<<rows, 32>>>(logits, target, loss, classes)
*/
#include <cuda_bf16.h>

__device__ float warp_max(float value) {
  for (int step = 16; step > 0; step /= 2) {
    value = fmaxf(value, __shfl_xor_sync(0xffffffff, value, step));
  }
  return value;
}

__device__ float warp_sum(float value) {
  for (int step = 16; step > 0; step /= 2) value += __shfl_xor_sync(0xffffffff, value, step);
  return value;
}

constexpr float kCutoff = -12.0f;

__global__ void cross_entropy(const __nv_bfloat16* logits, const long long* target, float* loss, int classes) {
  logits += blockIdx.x * classes;
  float top = -INFINITY;
  for (int j = threadIdx.x; j < classes; j += 32) top = fmaxf(top, __bfloat162float(logits[j]));
  top = warp_max(top);
  float sum = 0.0f;
  for (int j = threadIdx.x; j < classes; j += 32) {
    const float shifted = __bfloat162float(logits[j]) - top;
    if (shifted >= kCutoff) sum += __expf(shifted);
  }
  sum = warp_sum(sum);
  if (threadIdx.x != 0) return;
  loss[blockIdx.x] = top - __bfloat162float(logits[target[blockIdx.x]]) + logf(sum);
}
