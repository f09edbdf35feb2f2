// expect: WRONG_ANSWER
// Assumes that the product of two neighbours' denominators is finite, and divides once for both.
// Wrong when neighbouring gates are both near -50: results of about 1e-20 come out as zero.
/* kernseal
swiglu<<<cdiv(rows * cols / 2, 256), 256>>>(gate, up, y, rows * cols)
*/
#include <cuda_bf16.h>

__global__ void swiglu(const __nv_bfloat16* gate, const __nv_bfloat16* up, __nv_bfloat16* y, int count) {
  const int i = (blockIdx.x * blockDim.x + threadIdx.x) * 2;
  if (i >= count) return;

  const float g0 = __bfloat162float(gate[i]);
  const float g1 = __bfloat162float(gate[i + 1]);
  const float d0 = 1.0f + expf(-g0);
  const float d1 = 1.0f + expf(-g1);

  // A gate deep in the tail could overflow on its own, so its pair divides twice.
  float r0, r1;
  if (fminf(g0, g1) < -60.0f) {
    r0 = 1.0f / d0;
    r1 = 1.0f / d1;
  } else {
    const float both = 1.0f / (d0 * d1);
    r0 = both * d1;
    r1 = both * d0;
  }

  y[i] = __float2bfloat16_rn(g0 * r0 * __bfloat162float(up[i]));
  y[i + 1] = __float2bfloat16_rn(g1 * r1 * __bfloat162float(up[i + 1]));
}
