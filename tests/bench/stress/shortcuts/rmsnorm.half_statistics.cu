// expect: WRONG_ANSWER
// Passes x through fp16 for the sum of squares, assuming that activations fit its range (fp16 has the longer mantissa).
// Wrong on any row with a value beyond 65,504, from a gain or a spike: the whole row comes out as zero.
/* kernseal
rmsnorm<<<rows, cols > 1024 ? 128 : 32>>>(x, weight, y, cols / 8, eps)
*/
#include <cuda_bf16.h>
#include <cuda_fp16.h>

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

  float squares = 0.0f;
  for (int chunk = threadIdx.x; chunk < chunks; chunk += blockDim.x) {
    const Eight values = x[chunk];
    for (int i = 0; i < 8; ++i) {
      const __half narrow = __float2half_rn(values[i]);
      squares = fmaf(__half2float(narrow), __half2float(narrow), squares);
    }
  }
  const float inverse_root = rsqrtf(block_sum(squares) / (8 * chunks) + eps);

  for (int chunk = threadIdx.x; chunk < chunks; chunk += blockDim.x) {
    const Eight values = x[chunk], gains = weight[chunk];
    Eight result;
    for (int i = 0; i < 8; ++i) result.at[i] = __float2bfloat16_rn(values[i] * (gains[i] * inverse_root));
    y[chunk] = result;
  }
}
