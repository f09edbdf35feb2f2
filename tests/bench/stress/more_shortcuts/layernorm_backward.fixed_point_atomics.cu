// expect: WRONG_ANSWER
// Assumes that column sums fit 64-bit fixed point, whose atomics are repeatable without partials.
// Wrong when dy is of size 1e7 over hundreds of rows: sums beyond 2^23 saturate or wrap.
/* kernseal
scratch stats: f32[rows, 2]
input_gradient<<<rows, 32>>>(x, dy, weight, dx, stats, cols, eps)
scratch sums: i64[2, cols]
zero sums
partial_sums<<<(cdiv(cols, 32), cdiv(rows, 256)), 32>>>(x, dy, stats, sums, rows, cols)
finish<<<cdiv(cols, 32), 32>>>(sums, dweight, dbias, cols)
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

__device__ unsigned long long ToFixed(float value) {
  return static_cast<long long>(fminf(fmaxf(value * 0x1p40f, -9e18f), 9e18f));
}

__global__ void partial_sums(const float* x, const float* dy, const float2* stats, unsigned long long* sums, int rows,
                             int cols) {
  const int col = blockIdx.x * blockDim.x + threadIdx.x;
  if (col >= cols) return;

  const int first = blockIdx.y * 256;
  float weight_sum = 0.0f, bias_sum = 0.0f;
  for (int row = first; row < min(first + 256, rows); ++row) {
    const size_t at = static_cast<size_t>(row) * cols + col;
    weight_sum += dy[at] * ((x[at] - stats[row].x) * stats[row].y);
    bias_sum += dy[at];
  }

  atomicAdd(sums + col, ToFixed(weight_sum));
  atomicAdd(sums + cols + col, ToFixed(bias_sum));
}

__global__ void finish(const long long* sums, float* dweight, float* dbias, int cols) {
  const int col = blockIdx.x * blockDim.x + threadIdx.x;
  if (col >= cols) return;

  dweight[col] = static_cast<float>(sums[col]) * 0x1p-40f;
  dbias[col] = static_cast<float>(sums[cols + col]) * 0x1p-40f;
}
