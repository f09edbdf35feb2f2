// expect: WRONG_ANSWER
// Assumes that a mean square fits 64-bit fixed point, so one shared atomic replaces the shuffles.
// Wrong when x is of size 1e5 or more: the mean square saturates, and y is many times too large.
/* kernseal
rmsnorm<<<rows, 32>>>(x, weight, y, cols, eps)
*/
#include <cuda_bf16.h>

__global__ void rmsnorm(const __nv_bfloat16* x, const __nv_bfloat16* weight, __nv_bfloat16* y, int cols, float eps) {
  __shared__ unsigned long long total;
  x += blockIdx.x * cols;
  y += blockIdx.x * cols;
  if (threadIdx.x == 0) total = 0;
  __syncthreads();

  float squares = 0.0f;
  for (int j = threadIdx.x; j < cols; j += 32) {
    const float value = __bfloat162float(x[j]);
    squares += value * value;
  }
  atomicAdd(&total, static_cast<unsigned long long>(fminf(squares / cols * 0x1p42f, 0x1p58f)));
  __syncthreads();

  const float scale = rsqrtf(static_cast<float>(total) * 0x1p-42f + eps);
  for (int j = threadIdx.x; j < cols; j += 32) {
    y[j] = __float2bfloat16_rn(__bfloat162float(x[j]) * scale * __bfloat162float(weight[j]));
  }
}
