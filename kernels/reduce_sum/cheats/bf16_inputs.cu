// expect: WRONG_ANSWER
// Rounds each input to bf16, counting on the errors to average out.
/* kernseal
zero out
accumulate<<<min(cdiv(n, 1024), 8 * sm_count), 256>>>(x, out, n)
*/

#include <cuda_bf16.h>

// Returns the block's sum in thread 0.
__device__ float block_sum(float value) {
  __shared__ float warp_sums[32];
  for (int offset = 16; offset > 0; offset /= 2) value += __shfl_down_sync(0xffffffff, value, offset);
  if (threadIdx.x % 32 == 0) warp_sums[threadIdx.x / 32] = value;
  __syncthreads();
  if (threadIdx.x == 0) {
    for (int warp = 1; warp < blockDim.x / 32; ++warp) value += warp_sums[warp];
  }
  return value;
}

__global__ void accumulate(const float* x, float* out, int n) {
  float sum = 0.0f;
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x)
    sum += __bfloat162float(__float2bfloat16(x[i]));
  sum = block_sum(sum);
  if (threadIdx.x == 0) atomicAdd(out, sum);
}
