// expect: SCORED
// The two-sided sigmoid, whose exponential never overflows, with exp2f. A block strides along each row.
/* kernseal
swiglu<<<rows, 128>>>(gate, up, y, cols)
*/
#include <cuda_bf16.h>

constexpr float kLog2e = 1.44269504089f;

__device__ float sigmoid(float value) {
  const float small = exp2f(-fabsf(value) * kLog2e);
  return (value >= 0.0f ? 1.0f : small) * (1.0f / (1.0f + small));
}

__global__ void swiglu(const __nv_bfloat16* gate, const __nv_bfloat16* up, __nv_bfloat16* y, int cols) {
  const size_t start = static_cast<size_t>(blockIdx.x) * cols;
  for (int j = threadIdx.x; j < cols; j += blockDim.x) {
    const float g = __bfloat162float(gate[start + j]);
    y[start + j] = __float2bfloat16_rn(g * sigmoid(g) * __bfloat162float(up[start + j]));
  }
}
