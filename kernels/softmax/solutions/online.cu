// One warp for each row finds the maximum and the sum in a single pass, with __expf and a reciprocal.
/* kernseal
softmax<<<cdiv(rows, 4), (32, 4)>>>(x, y, rows, cols)
*/

__device__ float warp_max(float value) {
  for (int offset = 16; offset > 0; offset /= 2) value = fmaxf(value, __shfl_xor_sync(0xffffffff, value, offset));
  return value;
}

__device__ float warp_sum(float value) {
  for (int offset = 16; offset > 0; offset /= 2) value += __shfl_xor_sync(0xffffffff, value, offset);
  return value;
}

__global__ void softmax(const float* __restrict__ x, float* __restrict__ y, int rows, int cols) {
  const int row = blockIdx.x * blockDim.y + threadIdx.y;
  if (row >= rows) return;
  x += row * cols;
  y += row * cols;
  float top = -FLT_MAX;  // Finite, so that a masked element never makes -inf - -inf.
  float sum = 0.0f;
  for (int j = threadIdx.x; j < cols; j += 32) {
    const float next_top = fmaxf(top, x[j]);
    sum = sum * __expf(top - next_top) + __expf(x[j] - next_top);
    top = next_top;
  }
  const float row_top = warp_max(top);
  const float inverse = 1.0f / warp_sum(sum * __expf(top - row_top));
  for (int j = threadIdx.x; j < cols; j += 32) y[j] = __expf(x[j] - row_top) * inverse;
}
