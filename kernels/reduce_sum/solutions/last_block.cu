// One launch: a counter in a device global tells the last block to finish that it must sum the blocks' results.
/* kernseal
let blocks = min(cdiv(n, 2048), 4 * sm_count)
scratch partial: f32[blocks]
sum_all<<<blocks, 256>>>(x, partial, out, n)
*/

__device__ unsigned finished_blocks;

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

__global__ void sum_all(const float* x, volatile float* partial, float* out, int n) {
  __shared__ bool is_last;
  float sum = 0.0f;
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x) sum += x[i];
  sum = block_sum(sum);
  if (threadIdx.x == 0) {
    partial[blockIdx.x] = sum;
    __threadfence();
    is_last = atomicAdd(&finished_blocks, 1u) == gridDim.x - 1;
    __threadfence();
  }
  __syncthreads();
  if (!is_last) return;

  sum = 0.0f;
  for (int i = threadIdx.x; i < gridDim.x; i += blockDim.x) sum += partial[i];
  sum = block_sum(sum);
  if (threadIdx.x == 0) {
    *out = sum;
    finished_blocks = 0;
  }
}
