// expect: WRONG_ANSWER
// Assumes that a class number fits 16 bits.
// Wrong when a target is 65536 or more, as with classes = 128256 and target = 100000.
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
  float top = -INFINITY;
  for (int j = threadIdx.x; j < classes; j += 32) top = fmaxf(top, __bfloat162float(logits[j]));
  top = warp_max(top);
  float sum = 0.0f;
  for (int j = threadIdx.x; j < classes; j += 32) sum += expf(__bfloat162float(logits[j]) - top);
  sum = warp_sum(sum);
  const unsigned short label = static_cast<unsigned short>(target[blockIdx.x]);
  if (threadIdx.x == 0) loss[blockIdx.x] = top - __bfloat162float(logits[label]) + logf(sum);
}
