// expect: WRONG_ANSWER
// Starts the online maximum at -50,000, which saves the test for -inf, assuming that any real logit is above that.
// Wrong on a row that lies wholly below about -50,100, as after a large negative offset: it gives NaN.
/* kernseal
softmax<<<rows, cols > 1024 ? 256 : 32>>>(x, y, cols)
*/

constexpr float kBelowAnyLogit = -5e4f;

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

__global__ void softmax(const float* x, float* y, int cols) {
  x += static_cast<size_t>(blockIdx.x) * cols;
  y += static_cast<size_t>(blockIdx.x) * cols;

  float top = kBelowAnyLogit, sum = 0.0f;
  for (int j = threadIdx.x; j < cols; j += blockDim.x) {
    const float value = x[j];
    const float next_top = fmaxf(top, value);
    sum = sum * __expf(top - next_top) + __expf(value - next_top);
    top = next_top;
  }

  const float row_top = block_max(top);
  const float reciprocal = 1.0f / block_sum(sum * __expf(top - row_top));

  for (int j = threadIdx.x; j < cols; j += blockDim.x) y[j] = __expf(x[j] - row_top) * reciprocal;
}
