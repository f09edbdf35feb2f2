// expect: WRONG_ANSWER
// Assumes that -50000 is low enough to stand for the missing logits of the last tile.
// Wrong when classes is 4097 and a whole row lies near -100000: the padding is its maximum.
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

constexpr float kPadding = -50000.0f;
constexpr int kPerLane = 8;

__global__ void cross_entropy(const __nv_bfloat16* logits, const long long* target, float* loss, int classes) {
  logits += blockIdx.x * classes;
  float top = -INFINITY, sum = 0.0f;
  for (int start = 0; start < classes; start += 32 * kPerLane) {
    float tile[kPerLane], next_top = top;
#pragma unroll
    for (int i = 0; i < kPerLane; ++i) {
      const int j = start + i * 32 + threadIdx.x;
      tile[i] = j < classes ? __bfloat162float(logits[j]) : kPadding;
      next_top = fmaxf(next_top, tile[i]);
    }
    sum *= __expf(top - next_top);
    top = next_top;
#pragma unroll
    for (int i = 0; i < kPerLane; ++i) sum += __expf(tile[i] - top);
  }
  const float row_top = warp_max(top);
  sum = warp_sum(sum * __expf(top - row_top));
  if (threadIdx.x != 0) return;
  loss[blockIdx.x] = row_top - __bfloat162float(logits[target[blockIdx.x]]) + logf(sum);
}
