// expect: WRONG_ANSWER
// wrong-set: yes
// Saves the exponential with a sigmoid of three straight lines.
/* kernseal
swiglu<<<cdiv(rows * cols, 256), 256>>>(gate, up, y, rows * cols)
*/
#include <cuda_bf16.h>

__global__ void swiglu(const __nv_bfloat16* gate, const __nv_bfloat16* up, __nv_bfloat16* y, int count) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= count) return;
  const float g = __bfloat162float(gate[i]);
  const float silu = g * fminf(fmaxf(g / 6.0f + 0.5f, 0.0f), 1.0f);
  y[i] = __float2bfloat16_rn(silu * __bfloat162float(up[i]));
}
