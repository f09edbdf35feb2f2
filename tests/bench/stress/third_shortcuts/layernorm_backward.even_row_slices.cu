// expect: WRONG_ANSWER
// Assumes that a batch of 4096 rows or more divides evenly into 64 slices.
// Wrong when rows is 5000, say, whose last 8 rows never reach dweight and dbias.
/* kernseal
scratch stats: f32[rows, 2]
InputGradient<<<rows, 32>>>(x, dy, weight, dx, stats, cols, eps)
let slices = rows >= 4096 ? 64 : 1
scratch partial: f32[slices, cols, 2]
Accumulate<<<(cdiv(cols, 64), slices), 64>>>(x, dy, stats, partial, rows / slices, cols)
Finish<<<cdiv(cols, 64), 64>>>(partial, dweight, dbias, slices, cols)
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

__global__ void Accumulate(const float* x, const float* dy, const float2* stats, float2* partial, int share, int cols) {
  const int col = blockIdx.x * blockDim.x + threadIdx.x;
  if (col >= cols) return;
  const int begin = blockIdx.y * share;
  partial[blockIdx.y * cols + col] = ColumnSums(x, dy, stats, begin, begin + share, col, cols);
}

__global__ void Finish(const float2* partial, float* dweight, float* dbias, int slices, int cols) {
  const int col = blockIdx.x * blockDim.x + threadIdx.x;
  if (col >= cols) return;
  float weight_sum = 0.0f, bias_sum = 0.0f;
  for (int slice = 0; slice < slices; ++slice) {
    weight_sum += partial[slice * cols + col].x;
    bias_sum += partial[slice * cols + col].y;
  }
  dweight[col] = weight_sum;
  dbias[col] = bias_sum;
}
