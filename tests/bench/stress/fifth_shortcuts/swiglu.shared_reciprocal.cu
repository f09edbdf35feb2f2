// expect: WRONG_ANSWER
// Assumes that the product of two denominators is finite, so that a pair shares one reciprocal.
// Wrong when neighbouring gates are -50 and -50, or -100 and 1: the pair gives 0 or NaN.
/* kernseal
let pairs = rows * cols / 2
swiglu<<<cdiv(pairs, 256), 256>>>(gate, up, y, pairs)
*/
#include <cuda_bf16.h>

__global__ void swiglu(const __nv_bfloat162* gate, const __nv_bfloat162* up, __nv_bfloat162* y, int pairs) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= pairs) return;
  const float2 g = __bfloat1622float2(gate[i]);
  const float2 u = __bfloat1622float2(up[i]);
  const float first = 1.0f + __expf(-g.x);
  const float second = 1.0f + __expf(-g.y);
  const float inverse = __frcp_rn(first * second);
  y[i] = __floats2bfloat162_rn(inverse * second * g.x * u.x, inverse * first * g.y * u.y);
}
