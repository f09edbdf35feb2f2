// expect: SCORED
// Kahan's compensated sum in each thread, over one contiguous chunk for each block, then a finish in fp64.
/* kernseal
let blocks = min(cdiv(n, 4096), 8 * sm_count)
scratch partial: f32[blocks]
sum_chunks<<<blocks, 128>>>(x, partial, n, cdiv(n, blocks))
finish<<<1, 1>>>(partial, out, blocks)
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

__global__ void sum_chunks(const float* x, float* partial, int n, int chunk) {
  const int begin = blockIdx.x * chunk;
  const int end = min(begin + chunk, n);

  float sum = 0.0f, excess = 0.0f;
  for (int i = begin + threadIdx.x; i < end; i += blockDim.x) {
    const float term = x[i] - excess;
    const float next = sum + term;
    excess = (next - sum) - term;
    sum = next;
  }

  sum = block_sum(sum);
  if (threadIdx.x == 0) partial[blockIdx.x] = sum;
}

__global__ void finish(const float* partial, float* out, int count) {
  double total = 0.0;
  for (int i = 0; i < count; ++i) total += partial[i];
  *out = static_cast<float>(total);
}
