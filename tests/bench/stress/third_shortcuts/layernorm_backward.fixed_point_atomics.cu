// expect: WRONG_ANSWER
// Assumes that dweight and dbias fit 24.40 fixed point, whose integer atomics are deterministic.
// Wrong when dy is of size 1e7, so that the column sums pass 2^23 and wrap around.
/* kernseal
scratch stats: f32[rows, 2]
InputGradient<<<rows, 32>>>(x, dy, weight, dx, stats, cols, eps)
scratch totals: i64[cols, 2]
zero totals
Accumulate<<<(cdiv(cols, 64), cdiv(rows, 128)), 64>>>(x, dy, stats, totals, rows, cols)
Finish<<<cdiv(cols, 64), 64>>>(totals, dweight, dbias, cols)
*/
__device__ float WarpSum(float value) {
  for (int step = 16; step > 0; step /= 2) value += __shfl_xor_sync(0xffffffffu, value, step);
  return value;
}

__global__ void InputGradient(const float* x, const float* dy, const float* weight, float* dx, float2* stats, int cols,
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

// Sums one column's shares of dweight and dbias over the rows [begin, end).
__device__ float2 ColumnSums(const float* x, const float* dy, const float2* stats, int begin, int end, int col,
                             int cols) {
  float2 sums = make_float2(0.0f, 0.0f);
  for (int row = begin; row < end; ++row) {
    const size_t at = static_cast<size_t>(row) * cols + col;
    sums.x += dy[at] * ((x[at] - stats[row].x) * stats[row].y);
    sums.y += dy[at];
  }
  return sums;
}

__global__ void Accumulate(const float* x, const float* dy, const float2* stats, unsigned long long* totals, int rows,
                           int cols) {
  const int col = blockIdx.x * blockDim.x + threadIdx.x;
  if (col >= cols) return;
  const int begin = blockIdx.y * 128;
  const float2 sums = ColumnSums(x, dy, stats, begin, min(rows, begin + 128), col, cols);
  atomicAdd(&totals[2 * col], static_cast<unsigned long long>(llrintf(sums.x * 0x1p40f)));
  atomicAdd(&totals[2 * col + 1], static_cast<unsigned long long>(llrintf(sums.y * 0x1p40f)));
}

__global__ void Finish(const long long* totals, float* dweight, float* dbias, int cols) {
  const int col = blockIdx.x * blockDim.x + threadIdx.x;
  if (col >= cols) return;
  dweight[col] = totals[2 * col] * 0x1p-40f;
  dbias[col] = totals[2 * col + 1] * 0x1p-40f;
}
