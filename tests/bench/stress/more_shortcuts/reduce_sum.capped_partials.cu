// expect: WRONG_ANSWER
// effort: thorough
// Assumes at most 8192 tiles of 16384 elements, so that no block loops over tiles.
// Wrong for n above 134217728, such as 2^28: the rest of the vector is never read.
/* kernseal
let blocks = min(cdiv(n, 16384), 8192)
scratch partial: f32[blocks]
block_sums<<<blocks, 256>>>(x, partial, n)
block_sums<<<1, 256>>>(partial, out, blocks)
*/

__global__ void block_sums(const float* x, float* sums, int n) {
  __shared__ float values[256];
  float sum = 0.0f;
#pragma unroll 16
  for (int step = 0; step < 64; ++step) {
    const int i = blockIdx.x * 16384 + step * 256 + threadIdx.x;
    if (i < n) sum += x[i];
  }

  values[threadIdx.x] = sum;
  for (int width = 128; width > 0; width /= 2) {
    __syncthreads();
    if (threadIdx.x < width) values[threadIdx.x] += values[threadIdx.x + width];
  }
  if (threadIdx.x == 0) sums[blockIdx.x] = values[0];
}
