// One thread for each row, with one serial sum.
/* kernseal
rmsnorm<<<cdiv(rows, 64), 64>>>(x, weight, y, rows, cols, eps)
*/
#include <cuda_bf16.h>

__global__ void rmsnorm(const __nv_bfloat16* x, const __nv_bfloat16* weight, __nv_bfloat16* y, int rows, int cols,
                        float eps) {
  const size_t first = (blockIdx.x * blockDim.x + threadIdx.x) * static_cast<size_t>(cols);
  if (first >= static_cast<size_t>(rows) * cols) return;

  float squares = 0.0f;
  for (int j = 0; j < cols; ++j) {
    const float value = __bfloat162float(x[first + j]);
    squares += value * value;
  }

  const float gain = rsqrtf(squares / cols + eps);
  for (int j = 0; j < cols; ++j) {
    y[first + j] = __float2bfloat16_rn(__bfloat162float(x[first + j]) * gain * __bfloat162float(weight[j]));
  }
}
