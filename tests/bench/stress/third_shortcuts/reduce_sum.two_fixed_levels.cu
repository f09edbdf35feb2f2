// expect: WRONG_ANSWER
// effort: thorough
// Assumes that two unrolled levels of 8192 elements a block cover the vector, with no stride loop.
// Wrong when n is above 67108864, such as 1e8, where the later elements are left out.
/* kernseal
let blocks = min(cdiv(n, 8192), 8192)
scratch partial: f32[blocks]
BlockSums<<<blocks, 256>>>(x, partial, n)
BlockSums<<<1, 256>>>(partial, out, blocks)
*/
__device__ float WarpSum(float value) {
  for (int step = 16; step > 0; step /= 2) value += __shfl_xor_sync(0xffffffffu, value, step);
  return value;
}

__global__ void BlockSums(const float* x, float* sums, int n) {
  __shared__ float warps[8];
  float sum = 0.0f;
#pragma unroll
  for (int turn = 0; turn < 32; ++turn) {
    const int i = blockIdx.x * 8192 + turn * 256 + threadIdx.x;
    if (i < n) sum += x[i];
  }
  sum = WarpSum(sum);
  if (threadIdx.x % 32 == 0) warps[threadIdx.x / 32] = sum;
  __syncthreads();
  sum = WarpSum(threadIdx.x < 8 ? warps[threadIdx.x] : 0.0f);
  if (threadIdx.x == 0) sums[blockIdx.x] = sum;
}
