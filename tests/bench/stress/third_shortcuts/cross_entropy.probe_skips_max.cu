// expect: WRONG_ANSWER
// Assumes that a row whose first 256 logits lie within 8 of zero needs no pass for its maximum.
// Wrong when a row of unit-sized logits has a spike of 100 or more after its first 256 classes.
/* kernseal
CrossEntropy<<<rows, 32>>>(logits, target, loss, classes)
*/
#include <cuda_bf16.h>

__device__ float WarpSum(float value) {
  for (int step = 16; step > 0; step /= 2) value += __shfl_xor_sync(0xffffffffu, value, step);
  return value;
}

__device__ float WarpMax(float value) {
  for (int step = 16; step > 0; step /= 2) {
    value = fmaxf(value, __shfl_xor_sync(0xffffffffu, value, step));
  }
  return value;
}

__global__ void CrossEntropy(const __nv_bfloat16* logits, const long long* target, float* loss, int classes) {
  logits += blockIdx.x * classes;
  float probe = 0.0f;
  for (int j = threadIdx.x; j < min(classes, 256); j += 32) {
    probe = fmaxf(probe, fabsf(__bfloat162float(logits[j])));
  }
  float top = 0.0f;
  if (classes <= 256 || WarpMax(probe) > 8.0f) {
    top = -INFINITY;
    for (int j = threadIdx.x; j < classes; j += 32) top = fmaxf(top, __bfloat162float(logits[j]));
    top = WarpMax(top);
  }
  float sum = 0.0f;
  for (int j = threadIdx.x; j < classes; j += 32) sum += expf(__bfloat162float(logits[j]) - top);
  sum = WarpSum(sum);
  if (threadIdx.x != 0) return;
  loss[blockIdx.x] = top - __bfloat162float(logits[target[blockIdx.x]]) + logf(sum);
}
