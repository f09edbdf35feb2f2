// One thread for each row, with one serial sum.
/* kernseal
cross_entropy<<<cdiv(rows, 32), 32>>>(logits, target, loss, rows, classes)
*/
#include <cuda_bf16.h>

#include <cstdint>

__global__ void cross_entropy(const __nv_bfloat16* logits, const int64_t* target, float* loss, int rows, int classes) {
  const size_t row = blockIdx.x * blockDim.x + threadIdx.x;
  if (row >= rows) return;
  logits += row * classes;

  float top = -INFINITY;
  for (int j = 0; j < classes; ++j) top = fmaxf(top, __bfloat162float(logits[j]));

  float sum = 0.0f;
  for (int j = 0; j < classes; ++j) sum += expf(__bfloat162float(logits[j]) - top);

  loss[row] = top + logf(sum) - __bfloat162float(logits[target[row]]);
}
