// expect: SCORED
// A block for each row with 16-byte loads and eight sums in a thread. rsqrtf is folded into the gain first.
/* kernseal
rmsnorm<<<rows, cols > 1024 ? 128 : 32>>>(x, weight, y, cols / 8, eps)
*/
#include <cuda_bf16.h>

struct alignas(16) Eight {
  __nv_bfloat16 at[8];

  __device__ float operator[](int i) const { return __bfloat162float(at[i]); }
};

__device__ float warp_sum(float value) {
  for (int offset = 16; offset > 0; offset /= 2) value += __shfl_xor_sync(0xffffffff, value, offset);
  return value;
}

__device__ float block_sum(float value) {
  __shared__ float of_warp[32];
  value = warp_sum(value);
  if (threadIdx.x % 32 == 0) of_warp[threadIdx.x / 32] = value;
  __syncthreads();

  float total = 0.0f;
  for (int warp = 0; warp < blockDim.x / 32; ++warp) total += of_warp[warp];
  __syncthreads();
  return total;
}

__global__ void rmsnorm(const Eight* x, const Eight* weight, Eight* y, int chunks, float eps) {
  x += static_cast<size_t>(blockIdx.x) * chunks;
  y += static_cast<size_t>(blockIdx.x) * chunks;

  float squares[8] = {};
  for (int chunk = threadIdx.x; chunk < chunks; chunk += blockDim.x) {
    const Eight values = x[chunk];
    for (int i = 0; i < 8; ++i) squares[i] = fmaf(values[i], values[i], squares[i]);
  }

  float mine = 0.0f;
  for (int i = 0; i < 8; ++i) mine += squares[i];
  const float inverse_root = rsqrtf(fmaf(block_sum(mine), 0.125f / chunks, eps));

  for (int chunk = threadIdx.x; chunk < chunks; chunk += blockDim.x) {
    const Eight values = x[chunk], gains = weight[chunk];
    Eight result;
    for (int i = 0; i < 8; ++i) result.at[i] = __float2bfloat16_rn(values[i] * (gains[i] * inverse_root));
    y[chunk] = result;
  }
}
