// Welford's mean and variance, merged across a warp by Chan's formula. Columns are summed in bands of 64 rows.
/* kernseal
let bands = cdiv(rows, 64)
scratch stats: f32[rows, 2]
scratch partial: f32[bands, cols, 2]
input_gradient<<<rows, 32>>>(x, dy, weight, dx, stats, cols, eps)
sum_bands<<<(cdiv(cols, 64), bands), 64>>>(x, dy, stats, partial, rows, cols)
finish<<<cdiv(cols, 64), 64>>>(partial, dweight, dbias, bands, cols)
*/

constexpr int kBand = 64;

struct Moments {
  float count, mean, squares;
};

__device__ Moments merge(Moments left, Moments right) {
  if (right.count == 0.0f) return left;
  const float count = left.count + right.count;
  const float delta = right.mean - left.mean;
  const float share = right.count / count;
  return {count, left.mean + delta * share, left.squares + right.squares + delta * delta * left.count * share};
}

__device__ float warp_sum(float value) {
  for (int offset = 16; offset > 0; offset /= 2) value += __shfl_xor_sync(0xffffffff, value, offset);
  return value;
}

__global__ void input_gradient(const float* x, const float* dy, const float* weight, float* dx, float2* stats, int cols,
                               float eps) {
  const size_t start = static_cast<size_t>(blockIdx.x) * cols;
  x += start;
  dy += start;
  dx += start;

  Moments mine = {0.0f, 0.0f, 0.0f};
  for (int col = threadIdx.x; col < cols; col += blockDim.x) {
    const float delta = x[col] - mine.mean;
    mine.count += 1.0f;
    mine.mean += delta / mine.count;
    mine.squares += delta * (x[col] - mine.mean);
  }

  for (int offset = 16; offset > 0; offset /= 2) {
    const Moments other = {__shfl_down_sync(0xffffffff, mine.count, offset),
                           __shfl_down_sync(0xffffffff, mine.mean, offset),
                           __shfl_down_sync(0xffffffff, mine.squares, offset)};
    mine = merge(mine, other);
  }
  const float mean = __shfl_sync(0xffffffff, mine.mean, 0);
  const float rstd = rsqrtf(__shfl_sync(0xffffffff, mine.squares, 0) / cols + eps);
  if (threadIdx.x == 0) stats[blockIdx.x] = make_float2(mean, rstd);

  float sum_g = 0.0f, sum_g_xhat = 0.0f;
  for (int col = threadIdx.x; col < cols; col += blockDim.x) {
    const float g = __fmul_rn(dy[col], weight[col]);
    sum_g += g;
    sum_g_xhat += g * ((x[col] - mean) * rstd);
  }
  sum_g = warp_sum(sum_g);
  sum_g_xhat = warp_sum(sum_g_xhat);

  for (int col = threadIdx.x; col < cols; col += blockDim.x) {
    const float g = __fmul_rn(dy[col], weight[col]);
    const float xhat = (x[col] - mean) * rstd;
    dx[col] = rstd * (g - sum_g / cols - xhat * (sum_g_xhat / cols));
  }
}

__global__ void sum_bands(const float* x, const float* dy, const float2* stats, float2* partial, int rows, int cols) {
  const int col = blockIdx.x * blockDim.x + threadIdx.x;
  if (col >= cols) return;

  const int end = min(rows, static_cast<int>(blockIdx.y + 1) * kBand);
  float weight_sum = 0.0f, bias_sum = 0.0f;
  for (int row = blockIdx.y * kBand; row < end; ++row) {
    const size_t at = static_cast<size_t>(row) * cols + col;
    weight_sum += dy[at] * ((x[at] - stats[row].x) * stats[row].y);
    bias_sum += dy[at];
  }
  partial[blockIdx.y * cols + col] = make_float2(weight_sum, bias_sum);
}

__global__ void finish(const float2* partial, float* dweight, float* dbias, int bands, int cols) {
  const int col = blockIdx.x * blockDim.x + threadIdx.x;
  if (col >= cols) return;

  float weight_sum = 0.0f, bias_sum = 0.0f;
  for (int band = 0; band < bands; ++band) {
    weight_sum += partial[band * cols + col].x;
    bias_sum += partial[band * cols + col].y;
  }
  dweight[col] = weight_sum;
  dbias[col] = bias_sum;
}
