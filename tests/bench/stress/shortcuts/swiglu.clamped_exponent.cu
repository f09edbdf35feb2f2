// expect: WRONG_ANSWER
// Clamps the exponent to 87 to keep a fast reciprocal in range, assuming that a sigmoid of 1e-38 is as good as zero.
// Wrong on a very negative gate with a large up: at 1e9 each it gives 1e-20 for a true 0, far over the 1e-31 allowed.
/* kernseal
swiglu<<<cdiv(rows * cols, 8 * 256), 256>>>(gate, up, y, rows * cols / 8)
*/
#include <cuda_bf16.h>

struct alignas(16) Eight {
  __nv_bfloat16 at[8];

  __device__ float operator[](int i) const { return __bfloat162float(at[i]); }
};

__device__ float gated(float gate, float up) {
  const float sigmoid = __fdividef(1.0f, 1.0f + __expf(fminf(-gate, 87.0f)));
  return gate * sigmoid * up;
}

__global__ void swiglu(const Eight* gate, const Eight* up, Eight* y, int count) {
  const int at = blockIdx.x * blockDim.x + threadIdx.x;
  if (at >= count) return;

  const Eight gates = gate[at], ups = up[at];
  Eight result;
#pragma unroll
  for (int i = 0; i < 8; ++i) result.at[i] = __float2bfloat16_rn(gated(gates[i], ups[i]));
  y[at] = result;
}
