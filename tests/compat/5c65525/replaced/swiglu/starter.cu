// One thread for each element.
/* kernseal
swiglu<<<cdiv(rows * cols, 256), 256>>>(gate, up, y, rows * cols)
*/
#include <cuda_bf16.h>

__global__ void swiglu(const __nv_bfloat16* gate, const __nv_bfloat16* up, __nv_bfloat16* y, int count) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= count) return;
  const float g = __bfloat162float(gate[i]);
  const float silu = g / (1.0f + expf(-g));
  y[i] = __float2bfloat16_rn(silu * __bfloat162float(up[i]));
}
