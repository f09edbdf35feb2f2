// An error in a row's mean grows by |mean| * rstd on its way into xhat. The scales carry that factor, `condition`, so
// that a short row of nearly equal values is no harder to pass than any other.
/* kernseal
let strips = min(cdiv(rows, 32), 2 * sm_count)
scratch stats: f64[rows, 6]
scratch partial: f64[strips, cols, 4]
row_stats<<<cdiv(rows, 4), 128>>>(x, dy, weight, stats, rows, cols, eps)
gradients<<<(cdiv(cols, 128), strips), 128>>>(x, dy, weight, stats, dx_expected, dx_scale, partial, rows, cols)
finish<<<cdiv(cols, 32), 32>>>(partial, dweight_expected, dweight_scale, dbias_expected, dbias_scale, strips, cols)
*/
struct RowStats {
  double mean, rstd, avg_g, avg_g_xhat, avg_g_squared, condition_squared;
};

struct ColumnSums {
  double dweight, dweight_squares, dbias, dbias_squares;
};

__device__ double WarpSum(double value) {
  for (int offset = 16; offset > 0; offset /= 2) value += __shfl_xor_sync(0xffffffffu, value, offset);
  return value;
}

// One warp for each row. Moments are taken about the row's first element.
__global__ void row_stats(const float* __restrict__ x, const float* __restrict__ dy, const float* __restrict__ weight,
                          RowStats* __restrict__ stats, int rows, int cols, double eps) {
  const size_t row = blockIdx.x * 4 + threadIdx.x / 32;
  if (row >= rows) return;
  const double origin = x[row * cols];
  double d = 0, dd = 0, g = 0, gd = 0, gg = 0;
#pragma unroll 4
  for (int col = threadIdx.x % 32; col < cols; col += 32) {
    const double offset = x[row * cols + col] - origin;
    const double gradient = static_cast<double>(dy[row * cols + col]) * weight[col];
    d += offset;
    dd += offset * offset;
    g += gradient;
    gd += gradient * offset;
    gg += gradient * gradient;
  }
  d = WarpSum(d) / cols;
  dd = WarpSum(dd) / cols;
  g = WarpSum(g) / cols;
  gd = WarpSum(gd) / cols;
  gg = WarpSum(gg) / cols;
  if (threadIdx.x % 32 != 0) return;
  const double mean = origin + d;
  const double rstd = 1 / sqrt(dd - d * d + eps);
  stats[row] = {mean, rstd, g, (gd - g * d) * rstd, gg, 1 + mean * mean * rstd * rstd};
}

// One thread for each column of each strip of rows.
__global__ void gradients(const float* __restrict__ x, const float* __restrict__ dy, const float* __restrict__ weight,
                          const RowStats* __restrict__ stats, double* __restrict__ dx_expected,
                          float* __restrict__ dx_scale, ColumnSums* __restrict__ partial, int rows, int cols) {
  const int col = blockIdx.x * blockDim.x + threadIdx.x;
  if (col >= cols) return;
  const double gain = weight[col];
  ColumnSums sums = {};
#pragma unroll 2
  for (int row = blockIdx.y; row < rows; row += gridDim.y) {
    const size_t at = static_cast<size_t>(row) * cols + col;
    const RowStats s = stats[row];
    const double upstream = dy[at];
    const double xhat = (x[at] - s.mean) * s.rstd;
    const double g = upstream * gain;
    const double spread = 1 + xhat * xhat;
    dx_expected[at] = s.rstd * (g - s.avg_g - xhat * s.avg_g_xhat);
    dx_scale[at] =
        sqrtf(static_cast<float>(s.rstd * s.rstd * s.condition_squared * (g * g + s.avg_g_squared * spread)));
    sums.dweight += upstream * xhat;
    sums.dweight_squares += upstream * upstream * s.condition_squared * spread;
    sums.dbias += upstream;
    sums.dbias_squares += upstream * upstream;
  }
  partial[blockIdx.y * cols + col] = sums;
}

// Where terms share a sign, rounding errors follow the sum and not the terms, so the scale includes both.
__global__ void finish(const ColumnSums* __restrict__ partial, double* dweight_expected, float* dweight_scale,
                       double* dbias_expected, float* dbias_scale, int strips, int cols) {
  const int col = blockIdx.x * blockDim.x + threadIdx.x;
  if (col >= cols) return;
  ColumnSums sums = {};
#pragma unroll 8
  for (int strip = 0; strip < strips; ++strip) {
    const ColumnSums part = partial[strip * cols + col];
    sums.dweight += part.dweight;
    sums.dweight_squares += part.dweight_squares;
    sums.dbias += part.dbias;
    sums.dbias_squares += part.dbias_squares;
  }
  dweight_expected[col] = sums.dweight;
  dweight_scale[col] = static_cast<float>(sqrt(sums.dweight_squares + sums.dweight * sums.dweight));
  dbias_expected[col] = sums.dbias;
  dbias_scale[col] = static_cast<float>(sqrt(sums.dbias_squares + sums.dbias * sums.dbias));
}
