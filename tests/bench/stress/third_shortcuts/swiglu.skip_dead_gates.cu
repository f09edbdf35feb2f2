// expect: WRONG_ANSWER
// Assumes that a gate below -82 gives a result under 1e-31 whatever up is, so up need not be read.
// Wrong when gate is -83 and up is 1e10, whose result of -7e-25 is flushed to zero.
/* kernseal
SwiGlu<<<cdiv(rows * cols, 256), 256>>>(gate, up, y, rows * cols)
*/
#include <cuda_bf16.h>

__global__ void SwiGlu(const __nv_bfloat16* gate, const __nv_bfloat16* up, __nv_bfloat16* y, int count) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= count) return;
  const float g = __bfloat162float(gate[i]);
  float result = 0.0f;
  if (g >= -82.0f) result = g / (1.0f + expf(-g)) * __bfloat162float(up[i]);
  y[i] = __float2bfloat16_rn(result);
}
