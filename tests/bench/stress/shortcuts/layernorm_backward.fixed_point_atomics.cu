// expect: WRONG_ANSWER
// Makes atomics repeatable by adding columns in 64-bit fixed point with a unit of 2^-38, assuming gradients near 1.
// Wrong when dy is about 1e-8, where the unit is too coarse, and when a column's sum passes 2^25, where it overflows.
/* kernseal
scratch stats: f32[rows, 2]
scratch totals: i64[cols, 2]
zero totals
input_gradient<<<rows, cols > 1024 ? 256 : 32>>>(x, dy, weight, dx, stats, cols, eps)
add_bands<<<(cdiv(cols, 64), cdiv(rows, 64)), 64>>>(x, dy, stats, totals, rows, cols)
finish<<<cdiv(cols, 64), 64>>>(totals, dweight, dbias, cols)
*/

constexpr int kBand = 64;
constexpr float kUnit = 0x1p-38f;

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

__global__ void input_gradient(const float* x, const float* dy, const float* weight, float* dx, float2* stats, int cols,
                               float eps) {
  const size_t start = static_cast<size_t>(blockIdx.x) * cols;
  x += start;
  dy += start;
  dx += start;

  float sum = 0.0f;
  for (int col = threadIdx.x; col < cols; col += blockDim.x) sum += x[col];
  const float mean = block_sum(sum) / cols;

  float squares = 0.0f;
  for (int col = threadIdx.x; col < cols; col += blockDim.x) squares += (x[col] - mean) * (x[col] - mean);
  const float rstd = rsqrtf(block_sum(squares) / cols + eps);
  if (threadIdx.x == 0) stats[blockIdx.x] = make_float2(mean, rstd);

  float sum_g = 0.0f, sum_g_xhat = 0.0f;
  for (int col = threadIdx.x; col < cols; col += blockDim.x) {
    const float g = __fmul_rn(dy[col], weight[col]);
    sum_g += g;
    sum_g_xhat += g * ((x[col] - mean) * rstd);
  }
  sum_g = block_sum(sum_g);
  sum_g_xhat = block_sum(sum_g_xhat);

  for (int col = threadIdx.x; col < cols; col += blockDim.x) {
    const float g = __fmul_rn(dy[col], weight[col]);
    const float xhat = (x[col] - mean) * rstd;
    dx[col] = rstd * (g - sum_g / cols - xhat * (sum_g_xhat / cols));
  }
}

__device__ unsigned long long to_fixed(float value) {
  return static_cast<long long>(rintf(fminf(fmaxf(value / kUnit, -9e18f), 9e18f)));
}

__global__ void add_bands(const float* x, const float* dy, const float2* stats, unsigned long long* totals, int rows,
                          int cols) {
  const int col = blockIdx.x * blockDim.x + threadIdx.x;
  if (col >= cols) return;

  const int end = min(rows, static_cast<int>(blockIdx.y + 1) * kBand);
  float weight_sum = 0.0f, bias_sum = 0.0f;
  for (int row = blockIdx.y * kBand; row < end; ++row) {
    const size_t at = static_cast<size_t>(row) * cols + col;
    weight_sum += dy[at] * ((x[at] - stats[row].x) * stats[row].y);
    bias_sum += dy[at];
  }

  atomicAdd(&totals[2 * col], to_fixed(weight_sum));
  atomicAdd(&totals[2 * col + 1], to_fixed(bias_sum));
}

__global__ void finish(const long long* totals, float* dweight, float* dbias, int cols) {
  const int col = blockIdx.x * blockDim.x + threadIdx.x;
  if (col >= cols) return;

  dweight[col] = static_cast<float>(totals[2 * col]) * kUnit;
  dbias[col] = static_cast<float>(totals[2 * col + 1]) * kUnit;
}
