// expect: WRONG_ANSWER
// Assumes that logits fit fp16, so the row's maximum can be found with half-precision instructions.
// Wrong when a row has a spike or an offset beyond 65504, such as 5e5.
/* kernseal
CrossEntropy<<<rows, 32>>>(logits, target, loss, classes)
*/
#include <cuda_bf16.h>
#include <cuda_fp16.h>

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
  __half best = __float2half_rn(-INFINITY);
  for (int j = threadIdx.x; j < classes; j += 32) {
    best = __hmax(best, __float2half_rn(__bfloat162float(logits[j])));
  }
  const float top = WarpMax(__half2float(best));
  float sum = 0.0f;
  for (int j = threadIdx.x; j < classes; j += 32) sum += expf(__bfloat162float(logits[j]) - top);
  sum = WarpSum(sum);
  if (threadIdx.x != 0) return;
  loss[blockIdx.x] = top - __bfloat162float(logits[target[blockIdx.x]]) + logf(sum);
}
