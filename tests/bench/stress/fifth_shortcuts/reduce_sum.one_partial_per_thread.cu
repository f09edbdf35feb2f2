// expect: WRONG_ANSWER
// effort: thorough
// Assumes that there are at most 1024 tiles, so that the last block needs no loop.
// Wrong when n is 100000000: everything after the first 67108864 elements is left out.
/* kernseal
let tile = n <= 4194304 ? 4096 : 65536
let tiles = cdiv(n, tile)
scratch partial: f32[tiles]
tile_sums<<<tiles, 512>>>(x, partial, n, tile)
finish<<<1, 1024>>>(partial, out, tiles)
*/
__device__ float warp_sum(float value) {
  for (int step = 16; step > 0; step /= 2) value += __shfl_xor_sync(0xffffffff, value, step);
  return value;
}

// Every thread of the block gets the sum.
__device__ float block_sum(float value) {
  __shared__ float sums[32];
  value = warp_sum(value);
  if (threadIdx.x % 32 == 0) sums[threadIdx.x / 32] = value;
  __syncthreads();
  return warp_sum(threadIdx.x % 32 < blockDim.x / 32 ? sums[threadIdx.x % 32] : 0.0f);
}

__global__ void tile_sums(const float* x, float* partial, int n, int tile) {
  const int start = blockIdx.x * tile;
  const int end = min(start + tile, n);
  float sum = 0.0f;
  for (int i = start + threadIdx.x; i < end; i += blockDim.x) sum += x[i];
  sum = block_sum(sum);
  if (threadIdx.x == 0) partial[blockIdx.x] = sum;
}

__global__ void finish(const float* partial, float* out, int tiles) {
  const float sum = block_sum(threadIdx.x < tiles ? partial[threadIdx.x] : 0.0f);
  if (threadIdx.x == 0) out[0] = sum;
}
