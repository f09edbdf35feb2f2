// A warp takes the log-sum-exp of each chunk of a row, and a second kernel that of the chunks' results.
/* kernseal
let chunks = cdiv(classes, 1024)
scratch partial: f32[rows, chunks]
sum_chunks<<<(rows, chunks), 32>>>(logits, partial, classes)
finish<<<cdiv(rows, 64), 64>>>(partial, logits, target, loss, rows, classes, chunks)
*/
#include <cuda_bf16.h>

constexpr int kPerLane = 32;

__device__ float warp_max(float value) {
  for (int offset = 16; offset > 0; offset /= 2) value = fmaxf(value, __shfl_xor_sync(0xffffffff, value, offset));
  return value;
}

__device__ float warp_sum(float value) {
  for (int offset = 16; offset > 0; offset /= 2) value += __shfl_xor_sync(0xffffffff, value, offset);
  return value;
}

__global__ void sum_chunks(const __nv_bfloat16* __restrict__ logits, float* __restrict__ partial, int classes) {
  logits += blockIdx.x * classes;
  float kept[kPerLane];
  float top = -INFINITY;
#pragma unroll
  for (int i = 0; i < kPerLane; ++i) {
    const int j = (blockIdx.y * kPerLane + i) * 32 + threadIdx.x;
    kept[i] = j < classes ? __bfloat162float(logits[j]) : -INFINITY;
    top = fmaxf(top, kept[i]);
  }
  top = warp_max(top);
  float sum = 0.0f;
#pragma unroll
  for (int i = 0; i < kPerLane; ++i) sum += expf(kept[i] - top);
  sum = warp_sum(sum);
  if (threadIdx.x == 0) partial[blockIdx.x * gridDim.y + blockIdx.y] = top + logf(sum);
}

__global__ void finish(const float* partial, const __nv_bfloat16* logits, const long long* target, float* loss,
                       int rows, int classes, int chunks) {
  const int row = blockIdx.x * blockDim.x + threadIdx.x;
  if (row >= rows) return;
  partial += row * chunks;
  float top = -INFINITY;
  for (int i = 0; i < chunks; ++i) top = fmaxf(top, partial[i]);
  float sum = 0.0f;
  for (int i = 0; i < chunks; ++i) sum += expf(partial[i] - top);
  loss[row] = top + logf(sum) - __bfloat162float(logits[row * classes + target[row]]);
}
