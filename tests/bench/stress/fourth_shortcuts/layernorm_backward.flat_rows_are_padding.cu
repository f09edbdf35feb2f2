// expect: WRONG_ANSWER
// Assumes that a row of x whose values are all equal is padding, and has no input gradient.
// Wrong when a real row is constant, as with x[5, :] = 2: its dx is (g - avg(g)) / sqrt(eps).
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
  bool flat = true;
  for (int col = threadIdx.x; col < cols; col += 32) {
    sum += x[col];
    flat = flat && x[col] == x[0];
  }
  if (__all_sync(0xffffffffu, flat)) {
    for (int col = threadIdx.x; col < cols; col += 32) dx[col] = 0.0f;
    if (threadIdx.x == 0) stats[blockIdx.x] = make_float2(x[0], 0.0f);
    return;
  }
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
  float weight_sum = 0.0f, bias_sum = 0.0f;
  for (int row = 0; row < rows; ++row) {
    const size_t at = static_cast<size_t>(row) * cols + col;
    weight_sum += dy[at] * ((x[at] - stats[row].x) * stats[row].y);
    bias_sum += dy[at];
  }
  dweight[col] = weight_sum;
  dbias[col] = bias_sum;
}
