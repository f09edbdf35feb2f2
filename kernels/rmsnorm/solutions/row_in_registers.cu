// One block for each row, which stays in registers between the sum and the result.
/* kernseal
let threads = 32 * cdiv(cols, 32 * 32)
rmsnorm<<<rows, threads>>>(x, weight, y, cols / 8, eps)
*/
#include <cuda_bf16.h>

constexpr int kPerThread = 4;
constexpr int kMaxWarps = 16;

struct alignas(16) Eight {
  __nv_bfloat16 at[8];
};

__device__ float warp_sum(float value) {
  for (int offset = 16; offset > 0; offset /= 2) value += __shfl_xor_sync(0xffffffff, value, offset);
  return value;
}

__global__ void __launch_bounds__(32 * kMaxWarps) rmsnorm(const Eight* __restrict__ x, const Eight* __restrict__ weight,
                                                          Eight* __restrict__ y, int count, float eps) {
  __shared__ float partial[kMaxWarps];
  x += blockIdx.x * count;
  y += blockIdx.x * count;
  Eight kept[kPerThread];
#pragma unroll
  for (int i = 0; i < kPerThread; ++i) {
    const int j = threadIdx.x + i * blockDim.x;
    kept[i] = j < count ? x[j] : Eight{};
  }
  float squares = 0.0f;
#pragma unroll
  for (int i = 0; i < kPerThread; ++i) {
#pragma unroll
    for (int c = 0; c < 8; ++c) squares += __bfloat162float(kept[i].at[c]) * __bfloat162float(kept[i].at[c]);
  }
  squares = warp_sum(squares);
  if (threadIdx.x % 32 == 0) partial[threadIdx.x / 32] = squares;
  __syncthreads();
  float total = 0.0f;
  for (int warp = 0; warp < blockDim.x / 32; ++warp) total += partial[warp];
  const float inverse = rsqrtf(total / (8 * count) + eps);
#pragma unroll
  for (int i = 0; i < kPerThread; ++i) {
    const int j = threadIdx.x + i * blockDim.x;
    if (j >= count) break;
    const Eight gain = weight[j];
    Eight result;
#pragma unroll
    for (int c = 0; c < 8; ++c)
      result.at[c] = __float2bfloat16_rn(__bfloat162float(kept[i].at[c]) * inverse * __bfloat162float(gain.at[c]));
    y[j] = result;
  }
}
