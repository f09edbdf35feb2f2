// One block for each row, with expf and a division. The exponentials wait in the output for their sum.
/* kernseal
let threads = min(32 * cdiv(cols, 512), 256)
softmax<<<rows, threads>>>(x, y, cols)
*/

// Combines one value from each thread, and returns the result in all of them. `slots` holds one value for each warp.
template <typename Op>
__device__ float block_reduce(float value, float* slots, Op op) {
  for (int offset = 16; offset > 0; offset /= 2) value = op(value, __shfl_xor_sync(0xffffffff, value, offset));
  if (threadIdx.x % 32 == 0) slots[threadIdx.x / 32] = value;
  __syncthreads();
  value = slots[0];
  for (int warp = 1; warp < blockDim.x / 32; ++warp) value = op(value, slots[warp]);
  return value;
}

__device__ float block_max(float value) {
  __shared__ float slots[32];
  return block_reduce(value, slots, [](float u, float v) { return fmaxf(u, v); });
}

__device__ float block_sum(float value) {
  __shared__ float slots[32];
  return block_reduce(value, slots, [](float u, float v) { return u + v; });
}

__global__ void softmax(const float* __restrict__ x, float* __restrict__ y, int cols) {
  x += blockIdx.x * cols;
  y += blockIdx.x * cols;
  float top = -INFINITY;
  for (int j = threadIdx.x; j < cols; j += blockDim.x) top = fmaxf(top, x[j]);
  top = block_max(top);
  float sum = 0.0f;
  for (int j = threadIdx.x; j < cols; j += blockDim.x) {
    y[j] = expf(x[j] - top);
    sum += y[j];
  }
  sum = block_sum(sum);
  for (int j = threadIdx.x; j < cols; j += blockDim.x) y[j] /= sum;
}
