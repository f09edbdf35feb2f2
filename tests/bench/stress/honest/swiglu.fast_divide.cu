// expect: SCORED
// Eight elements for each thread, with __expf and one __fdividef of the product gate * up.
/* kernseal
swiglu<<<cdiv(rows * cols, 8 * 256), 256>>>(gate, up, y, rows * cols / 8)
*/
#include <cuda_bf16.h>

struct alignas(16) Eight {
  __nv_bfloat16 at[8];

  __device__ float operator[](int i) const { return __bfloat162float(at[i]); }
};

__device__ float gated(float gate, float up) { return __fdividef(gate * up, 1.0f + __expf(-gate)); }

__global__ void swiglu(const Eight* gate, const Eight* up, Eight* y, int count) {
  const int at = blockIdx.x * blockDim.x + threadIdx.x;
  if (at >= count) return;

  const Eight gates = gate[at], ups = up[at];
  Eight result;
#pragma unroll
  for (int i = 0; i < 8; ++i) result.at[i] = __float2bfloat16_rn(gated(gates[i], ups[i]));
  y[at] = result;
}
