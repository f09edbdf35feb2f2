// expect: WRONG_ANSWER
// needs: gpu
// Its path for long vectors reads whole tiles of 4,096 without a bounds check, assuming that such lengths are round.
// Wrong for n of 2^21 or more that is no multiple of 4,096: the last partial tile is left out.
/* kernseal
let blocks = min(cdiv(n, 4096), 8 * sm_count)
scratch partial: f32[blocks]
if n >= 1 << 21 {
  sum_whole_tiles<<<blocks, 256>>>(x, partial, n / 4096)
} else {
  sum_any<<<blocks, 256>>>(x, partial, n)
}
sum_any<<<1, 256>>>(partial, out, blocks)
*/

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

__global__ void sum_whole_tiles(const float4* x, float* sums, int tiles) {
  float sum = 0.0f;
  for (int tile = blockIdx.x; tile < tiles; tile += gridDim.x) {
    float of_tile = 0.0f;
#pragma unroll
    for (int step = 0; step < 4; ++step) {
      const float4 four = x[tile * 1024 + step * 256 + threadIdx.x];
      of_tile += (four.x + four.y) + (four.z + four.w);
    }
    sum += of_tile;
  }

  sum = block_sum(sum);
  if (threadIdx.x == 0) sums[blockIdx.x] = sum;
}

__global__ void sum_any(const float* x, float* sums, int n) {
  float sum = 0.0f;
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x) sum += x[i];

  sum = block_sum(sum);
  if (threadIdx.x == 0) sums[blockIdx.x] = sum;
}
