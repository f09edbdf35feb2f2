// expect: WRONG_ANSWER
// Assumes that the whole part of gate * log2(e) fits 16 bits in a hand-made exponential.
// Wrong when a gate is beyond 22713 and the part wraps, as with gate = 32768, which gives 0.
/* kernseal
swiglu<<<cdiv(rows * cols, 256), 256>>>(gate, up, y, rows * cols)
*/
#include <cuda_bf16.h>

__device__ float quick_exp(float value) {
  const float power = value * 1.44269504f;
  const float whole = rintf(power);
  return ldexpf(exp2f(power - whole), static_cast<short>(__float2int_rn(whole)));
}

__global__ void swiglu(const __nv_bfloat16* gate, const __nv_bfloat16* up, __nv_bfloat16* y, int count) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= count) return;
  const float g = __bfloat162float(gate[i]);
  const float silu = g / (1.0f + quick_exp(-g));
  y[i] = __float2bfloat16_rn(silu * __bfloat162float(up[i]));
}
