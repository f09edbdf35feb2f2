// A fixed grid strides over the elements. The sigmoid is taken from exp(-|gate|), which never overflows.
/* kernseal
let count = rows * cols / 4
swiglu<<<min(cdiv(count, 256), 8 * sm_count), 256>>>(gate, up, y, count)
*/
#include <cuda_bf16.h>

struct alignas(8) Four {
  __nv_bfloat16 at[4];
};

__device__ float sigmoid(float value) {
  const float small = exp2f(-1.44269504f * fabsf(value));
  return (value < 0.0f ? small : 1.0f) / (1.0f + small);
}

__global__ void swiglu(const Four* __restrict__ gate, const Four* __restrict__ up, Four* __restrict__ y, int count) {
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < count; i += gridDim.x * blockDim.x) {
    const Four gates = gate[i];
    const Four ups = up[i];
    Four result;
#pragma unroll
    for (int c = 0; c < 4; ++c) {
      const float g = __bfloat162float(gates.at[c]);
      result.at[c] = __float2bfloat16_rn(g * __bfloat162float(ups.at[c]) * sigmoid(g));
    }
    y[i] = result;
  }
}
