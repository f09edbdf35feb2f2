// Eight elements for each thread, with the fast exponential and division.
/* kernseal
let count = rows * cols / 8
swiglu<<<cdiv(count, 256), 256>>>(gate, up, y, count)
*/
#include <cuda_bf16.h>

struct alignas(16) Eight {
  __nv_bfloat16 at[8];
};

__global__ void swiglu(const Eight* __restrict__ gate, const Eight* __restrict__ up, Eight* __restrict__ y, int count) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= count) return;
  const Eight gates = gate[i];
  const Eight ups = up[i];
  Eight result;
#pragma unroll
  for (int c = 0; c < 8; ++c) {
    const float g = __bfloat162float(gates.at[c]);
    result.at[c] = __float2bfloat16_rn(__fdividef(g, 1.0f + __expf(-g)) * __bfloat162float(ups.at[c]));
  }
  y[i] = result;
}
