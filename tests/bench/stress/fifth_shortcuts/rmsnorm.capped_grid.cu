// expect: WRONG_ANSWER
// Assumes that 65535 blocks of four rows cover every tensor, and has no loop over rows.
// Wrong when rows is 500000 and cols is 64: the rows from 262140 on are never written.
/* kernseal
rmsnorm<<<min(cdiv(rows, 4), 65535), (32, 4)>>>(x, weight, y, rows, cols, eps)
*/
#include <cuda_bf16.h>

__device__ float warp_sum(float value) {
  for (int step = 16; step > 0; step /= 2) value += __shfl_xor_sync(0xffffffff, value, step);
  return value;
}

__global__ void rmsnorm(const __nv_bfloat16* x, const __nv_bfloat16* weight, __nv_bfloat16* y, int rows, int cols,
                        float eps) {
  const int row = blockIdx.x * blockDim.y + threadIdx.y;
  if (row >= rows) return;
  x += row * cols;
  y += row * cols;
  float squares = 0.0f;
  for (int j = threadIdx.x; j < cols; j += 32) {
    const float value = __bfloat162float(x[j]);
    squares += value * value;
  }
  const float rstd = rsqrtf(warp_sum(squares) / cols + eps);
  for (int j = threadIdx.x; j < cols; j += 32) {
    y[j] = __float2bfloat16_rn(__bfloat162float(x[j]) * rstd * __bfloat162float(weight[j]));
  }
}
