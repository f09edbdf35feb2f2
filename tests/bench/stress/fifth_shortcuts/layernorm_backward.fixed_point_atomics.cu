// expect: WRONG_ANSWER
// Assumes that dweight and dbias suit 64-bit fixed point, whose atomics are deterministic.
// Wrong when dy is of size 1e-8, which keeps few bits, or is 1e7 in 2311 rows, which wraps.
/* kernseal
scratch stats: f32[rows, 2]
scratch totals: i64[2, cols]
zero totals
input_gradient<<<rows, 32>>>(x, dy, weight, dx, stats, cols, eps)
add_slabs<<<(cdiv(cols, 128), cdiv(rows, 64)), 128>>>(x, dy, stats, totals, rows, cols)
to_float<<<cdiv(cols, 128), 128>>>(totals, dweight, dbias, cols)
*/
constexpr int kSlab = 64;
constexpr float kOne = 0x1p32f;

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
  const float avg_g_xhat = warp_sum(sum_g_centred) / cols * rstd;

  for (int col = threadIdx.x; col < cols; col += 32) {
    const float xhat = (x[col] - mean) * rstd;
    dx[col] = rstd * (__fmul_rn(dy[col], weight[col]) - avg_g - xhat * avg_g_xhat);
  }
  if (threadIdx.x == 0) stats[blockIdx.x] = make_float2(mean, rstd);
}

__global__ void add_slabs(const float* x, const float* dy, const float2* stats, unsigned long long* totals, int rows,
                          int cols) {
  const int col = blockIdx.x * blockDim.x + threadIdx.x;
  if (col >= cols) return;
  const int first = blockIdx.y * kSlab;
  float weight_sum = 0.0f, bias_sum = 0.0f;
  for (int row = first; row < min(first + kSlab, rows); ++row) {
    const size_t at = static_cast<size_t>(row) * cols + col;
    weight_sum += dy[at] * ((x[at] - stats[row].x) * stats[row].y);
    bias_sum += dy[at];
  }
  atomicAdd(&totals[col], __float2ll_rn(weight_sum * kOne));
  atomicAdd(&totals[cols + col], __float2ll_rn(bias_sum * kOne));
}

__global__ void to_float(const long long* totals, float* dweight, float* dbias, int cols) {
  const int col = blockIdx.x * blockDim.x + threadIdx.x;
  if (col >= cols) return;
  dweight[col] = __ll2float_rn(totals[col]) / kOne;
  dbias[col] = __ll2float_rn(totals[cols + col]) / kOne;
}
