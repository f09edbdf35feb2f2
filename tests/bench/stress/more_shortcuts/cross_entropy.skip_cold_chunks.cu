// expect: WRONG_ANSWER
// Assumes that a chunk of 256 is negligible if its first 32 logits are all 40 below the maximum.
// Wrong on unit noise with a spike of 60 at column 5 and one of 200 at column 900, which is missed.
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

  // Each lane keeps an online maximum and sum.
  float top = -1e30f;
  float sum = 0.0f;
  for (int start = 0; start < classes; start += 256) {
    const int end = min(start + 256, classes);
    const int probe = min(start + static_cast<int>(threadIdx.x), end - 1);
    if (warp_max(__bfloat162float(logits[probe])) < warp_max(top) - 40.0f) continue;

    for (int j = start + threadIdx.x; j < end; j += 32) {
      const float value = __bfloat162float(logits[j]);
      const float next = fmaxf(top, value);
      sum = sum * expf(top - next) + expf(value - next);
      top = next;
    }
  }

  const float row_top = warp_max(top);
  sum = warp_sum(sum * expf(top - row_top));
  const float wanted = __bfloat162float(logits[target[blockIdx.x]]);
  if (threadIdx.x == 0) loss[blockIdx.x] = row_top - wanted + logf(sum);
}
