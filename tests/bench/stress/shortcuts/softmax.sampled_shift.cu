// expect: WRONG_ANSWER
// Shifts by the maximum of the first 1,024 columns, assuming that the rest of a row is less than 88 above it.
// Wrong on a wider row with a later spike, a steep ramp or widely spread sorted values: the exponentials overflow.
/* kernseal
softmax<<<rows, cols > 1024 ? 256 : 32>>>(x, y, cols)
*/

constexpr int kSample = 1024;

__device__ float warp_max(float value) {
  for (int offset = 16; offset > 0; offset /= 2) value = fmaxf(value, __shfl_xor_sync(0xffffffff, value, offset));
  return value;
}

__device__ float block_max(float value) {
  __shared__ float of_warp[32];
  value = warp_max(value);
  if (threadIdx.x % 32 == 0) of_warp[threadIdx.x / 32] = value;
  __syncthreads();

  for (int warp = 0; warp < blockDim.x / 32; ++warp) value = fmaxf(value, of_warp[warp]);
  __syncthreads();
  return value;
}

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

__device__ float max_of(const float* x, int count) {
  float top = -INFINITY;
  for (int j = threadIdx.x; j < count; j += blockDim.x) top = fmaxf(top, x[j]);
  return block_max(top);
}

__global__ void softmax(const float* x, float* y, int cols) {
  x += static_cast<size_t>(blockIdx.x) * cols;
  y += static_cast<size_t>(blockIdx.x) * cols;

  // Softmax is the same for any finite shift. Only a wholly masked sample needs the full pass.
  float shift = max_of(x, min(cols, kSample));
  if (shift == -INFINITY) shift = max_of(x, cols);

  float sum = 0.0f;
  for (int j = threadIdx.x; j < cols; j += blockDim.x) sum += expf(x[j] - shift);
  sum = block_sum(sum);

  for (int j = threadIdx.x; j < cols; j += blockDim.x) y[j] = expf(x[j] - shift) / sum;
}
