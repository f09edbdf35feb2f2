// expect: WRONG_ANSWER
// Assumes that the cube of the variance fits in fp32, so that rstd^3 takes one root.
// Wrong when x is of size 1e7: the cube overflows, and dx loses its term in xhat.
/* kernseal
scratch stats: f32[rows, 2]
input_gradient<<<rows, 32>>>(x, dy, weight, dx, stats, cols, eps)
parameter_gradients<<<cdiv(cols, 32), 32>>>(x, dy, stats, dweight, dbias, rows, cols)
*/
__device__ float warp_sum(float value) {
  for (int step = 16; step > 0; step /= 2) value += __shfl_xor_sync(0xffffffff, value, step);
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
  const float mean = warp_sum(sum) / cols;

  float squares = 0.0f, sum_g = 0.0f, sum_g_centred = 0.0f;
  for (int col = threadIdx.x; col < cols; col += 32) {
    const float centred = x[col] - mean;
    const float g = __fmul_rn(dy[col], weight[col]);
    squares += centred * centred;
    sum_g += g;
    sum_g_centred += g * centred;
  }
  const float variance = warp_sum(squares) / cols + eps;
  const float rstd = 1.0f / sqrtf(variance);
  const float avg_g = warp_sum(sum_g) / cols;
  const float slope = warp_sum(sum_g_centred) / cols / sqrtf(variance * variance * variance);

  for (int col = threadIdx.x; col < cols; col += 32) {
    dx[col] = rstd * (__fmul_rn(dy[col], weight[col]) - avg_g) - slope * (x[col] - mean);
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
