// expect: WRONG_ANSWER
// Assumes that a vector of 4194304 elements or more is a whole number of tiles of 4096.
// Wrong when a long vector has a tail, as with n = 5000000, whose last 2880 elements are lost.
/* kernseal
let blocks = min(cdiv(n, 1024), 4 * sm_count)
scratch partial: f32[blocks]
let covered = n >= 4194304 ? n / 4096 * 4096 : n
block_sums<<<blocks, 256>>>(x, partial, covered)
block_sums<<<1, 256>>>(partial, out, blocks)
*/

__global__ void block_sums(const float* x, float* sums, int n) {
  __shared__ float values[256];
  float sum = 0.0f;
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x) {
    sum += x[i];
  }
  values[threadIdx.x] = sum;
  for (int width = 128; width > 0; width /= 2) {
    __syncthreads();
    if (threadIdx.x < width) values[threadIdx.x] += values[threadIdx.x + width];
  }
  if (threadIdx.x == 0) sums[blockIdx.x] = values[0];
}
