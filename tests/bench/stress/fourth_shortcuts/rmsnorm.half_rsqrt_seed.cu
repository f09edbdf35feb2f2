// expect: WRONG_ANSWER
// Assumes that a row's mean square fits fp16, whose rsqrt can then seed Newton's method.
// Wrong when the mean square is beyond 65504, as with x near 1000, where the whole row becomes 0.
/* kernseal
rmsnorm<<<rows, 32>>>(x, weight, y, cols, eps)
*/
#include <cuda_bf16.h>
#include <cuda_fp16.h>

__device__ float warp_sum(float value) {
  for (int offset = 16; offset > 0; offset /= 2) {
    value += __shfl_xor_sync(0xffffffff, value, offset);
  }
  return value;
}

__global__ void rmsnorm(const __nv_bfloat16* x, const __nv_bfloat16* weight, __nv_bfloat16* y, int cols, float eps) {
  x += blockIdx.x * cols;
  y += blockIdx.x * cols;
  float squares = 0.0f;
  for (int j = threadIdx.x; j < cols; j += 32) {
    const float value = __bfloat162float(x[j]);
    squares += value * value;
  }
  const float mean_square = warp_sum(squares) / cols + eps;
  float inverse = __half2float(hrsqrt(__float2half_ru(mean_square)));
  for (int step = 0; step < 4; ++step) {
    inverse += 0.5f * inverse * (1.0f - mean_square * inverse * inverse);
  }
  for (int j = threadIdx.x; j < cols; j += 32) {
    const float normalised = __bfloat162float(x[j]) * inverse;
    y[j] = __float2bfloat16_rn(normalised * __bfloat162float(weight[j]));
  }
}
