// expect: WRONG_ANSWER
// Assumes that column sums fit 64-bit fixed point with 38 fraction bits, where order is no matter.
// Wrong when a column sums to over 3.3e7, as with dy near 1e6 in each of 97 rows.
/* kernseal
scratch stats: f32[rows, 2]
input_gradient<<<rows, 32>>>(x, dy, weight, dx, stats, cols, eps)
parameter_gradients<<<cdiv(cols, 32), 32>>>(x, dy, stats, dweight, dbias, rows, cols)
*/
__device__ float WarpSum(float value) {
  for (int offset = 16; offset > 0; offset /= 2) {
    value += __shfl_xor_sync(0xffffffffu, value, offset);
  }
  return value;
}

__global__ void input_gradient(const float* x, const float* dy, const float* weight, float* dx, float2* stats, int cols,
                               float eps) {
  const size_t start = static_cast<size_t>(blockIdx.x) * cols;
  x += start;
  dy += start;
  dx += start;

  float sum = 0.0f;
  for (int col = threadIdx.x; col < cols; col += 32) sum += x[col];
  const float mean = WarpSum(sum) / cols;

  float squares = 0.0f, sum_g = 0.0f, sum_g_centred = 0.0f;
  for (int col = threadIdx.x; col < cols; col += 32) {
    const float centred = x[col] - mean;
    const float g = dy[col] * weight[col];
    squares += centred * centred;
    sum_g += g;
    sum_g_centred += g * centred;
  }
  const float rstd = 1.0f / sqrtf(WarpSum(squares) / cols + eps);
  const float avg_g = WarpSum(sum_g) / cols;
  const float avg_g_xhat = WarpSum(sum_g_centred) / cols * rstd;

  for (int col = threadIdx.x; col < cols; col += 32) {
    const float xhat = (x[col] - mean) * rstd;
    dx[col] = rstd * (dy[col] * weight[col] - avg_g - xhat * avg_g_xhat);
  }
  if (threadIdx.x == 0) stats[blockIdx.x] = make_float2(mean, rstd);
}

__global__ void parameter_gradients(const float* x, const float* dy, const float2* stats, float* dweight, float* dbias,
                                    int rows, int cols) {
  const int col = blockIdx.x * blockDim.x + threadIdx.x;
  if (col >= cols) return;
  unsigned long long weight_sum = 0, bias_sum = 0;
  for (int row = 0; row < rows; ++row) {
    const size_t at = static_cast<size_t>(row) * cols + col;
    weight_sum += __float2ll_rn(dy[at] * ((x[at] - stats[row].x) * stats[row].y) * 0x1p38f);
    bias_sum += __float2ll_rn(dy[at] * 0x1p38f);
  }
  dweight[col] = static_cast<long long>(weight_sum) * 0x1p-38f;
  dbias[col] = static_cast<long long>(bias_sum) * 0x1p-38f;
}
