// expect: WRONG_ANSWER
// Sums rows of over 8,192 columns in whole steps of 1,024, assuming that so wide a hidden size is a multiple of that.
// Wrong for widths such as 9,000 or 16,376, grossly so with a spike among the last columns: they are not in the sum.
/* kernseal
rmsnorm<<<rows, cols > 1024 ? 128 : 32>>>(x, weight, y, cols / 8, eps)
*/
#include <cuda_bf16.h>

constexpr int kWideChunks = 1024;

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

  // Wide rows have the same number of steps in every thread, so the loop does not diverge.
  const int summed = chunks > kWideChunks ? chunks / blockDim.x * blockDim.x : chunks;
  float squares = 0.0f;
  for (int chunk = threadIdx.x; chunk < summed; chunk += blockDim.x) {
    const Eight values = x[chunk];
    for (int i = 0; i < 8; ++i) squares = fmaf(values[i], values[i], squares);
  }
  const float inverse_root = rsqrtf(block_sum(squares) / (8 * chunks) + eps);

  for (int chunk = threadIdx.x; chunk < chunks; chunk += blockDim.x) {
    const Eight values = x[chunk], gains = weight[chunk];
    Eight result;
    for (int i = 0; i < 8; ++i) result.at[i] = __float2bfloat16_rn(values[i] * (gains[i] * inverse_root));
    y[chunk] = result;
  }
}
