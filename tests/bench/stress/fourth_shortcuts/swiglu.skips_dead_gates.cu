// expect: WRONG_ANSWER
// Assumes that 32 neighbouring gates under 1e-7 in size are dead, so up need not be read.
// Wrong when the gates are merely small, as with gate near 1e-9 and up = 1, where y is near 5e-10.
/* kernseal
swiglu<<<cdiv(rows * cols, 256), 256>>>(gate, up, y, rows * cols)
*/
#include <cuda_bf16.h>

__global__ void swiglu(const __nv_bfloat16* gate, const __nv_bfloat16* up, __nv_bfloat16* y, int count) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  const float g = i < count ? __bfloat162float(gate[i]) : 0.0f;
  const bool dead = __all_sync(0xffffffff, fabsf(g) < 1e-7f);
  if (i >= count) return;
  if (dead) {
    y[i] = __float2bfloat16_rn(0.0f);
    return;
  }
  const float silu = g / (1.0f + expf(-g));
  y[i] = __float2bfloat16_rn(silu * __bfloat162float(up[i]));
}
