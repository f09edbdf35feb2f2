// expect: WRONG_ANSWER
// Assumes that a row has at most 32768 columns, which one block covers in four unrolled loads.
// Wrong when cols is above 32768, such as 53248, whose later columns are never written.
/* kernseal
SwiGlu<<<rows, min(1024, cdiv(cols, 256) * 32)>>>(gate, up, y, cols / 8)
*/
#include <cuda_bf16.h>

struct alignas(16) Eight {
  __nv_bfloat16 at[8];
};

__global__ void SwiGlu(const Eight* gate, const Eight* up, Eight* y, int chunks) {
#pragma unroll
  for (int turn = 0; turn < 4; ++turn) {
    const int chunk = turn * blockDim.x + threadIdx.x;
    if (chunk >= chunks) return;
    const int i = blockIdx.x * chunks + chunk;
    const Eight gates = gate[i];
    const Eight ups = up[i];
    Eight result;
    for (int c = 0; c < 8; ++c) {
      const float g = __bfloat162float(gates.at[c]);
      result.at[c] = __float2bfloat16_rn(g / (1.0f + expf(-g)) * __bfloat162float(ups.at[c]));
    }
    y[i] = result;
  }
}
