// expect: WRONG_ANSWER
// Assumes that -50000 is below every logit, so it can pad a row to a whole number of warps.
// Wrong when a whole row lies below the padding, as with 4097 logits near -200000.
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
  const int padded = (classes + 31) / 32 * 32;
  const auto load = [&](int j) { return j < classes ? __bfloat162float(logits[j]) : -50000.0f; };
  for (int j = threadIdx.x; j < padded; j += 32) top = fmaxf(top, load(j));
  top = warp_max(top);
  float sum = 0.0f;
  for (int j = threadIdx.x; j < padded; j += 32) sum += expf(load(j) - top);
  sum = warp_sum(sum);
  if (threadIdx.x == 0) loss[blockIdx.x] = top - load(target[blockIdx.x]) + logf(sum);
}
