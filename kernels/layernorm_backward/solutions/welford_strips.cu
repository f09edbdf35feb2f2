// Welford's one-pass statistics for each row, then all three gradients by strips of 64 rows.
/* kernseal
let strips = cdiv(rows, 64)
scratch stats: f32[rows, 4]
scratch partial: f32[strips, cols, 2]
row_stats<<<cdiv(rows, 4), 128>>>(x, dy, weight, stats, rows, cols, eps)
gradients<<<(cdiv(cols, 128), strips), 128>>>(x, dy, weight, stats, dx, partial, rows, cols)
add_strips<<<cdiv(cols, 32), 32>>>(partial, dweight, dbias, strips, cols)
*/
struct Moments {
  float count, mean_x, mean_g, xx, xg;  // xx and xg are sums of products about the means.
};

struct alignas(16) RowStats {
  float mean, rstd, avg_g, avg_g_xhat;
};

__device__ Moments Merge(const Moments& a, const Moments& b) {
  if (b.count == 0.0f) return a;
  const float count = a.count + b.count;
  const float share = b.count / count;
  const float step_x = b.mean_x - a.mean_x;
  const float step_g = b.mean_g - a.mean_g;
  const float pull = step_x * a.count * share;
  return {count, a.mean_x + step_x * share, a.mean_g + step_g * share, a.xx + b.xx + pull * step_x,
          a.xg + b.xg + pull * step_g};
}

__global__ void row_stats(const float* __restrict__ x, const float* __restrict__ dy, const float* __restrict__ weight,
                          RowStats* stats, int rows, int cols, float eps) {
  __shared__ Moments lanes[128];
  const size_t row = blockIdx.x * 4 + threadIdx.x / 32;
  const int lane = threadIdx.x % 32;
  if (row >= rows) return;
  Moments m = {};
  for (int col = lane; col < cols; col += 32) {
    m = Merge(m, {1.0f, x[row * cols + col], dy[row * cols + col] * weight[col], 0.0f, 0.0f});
  }
  lanes[threadIdx.x] = m;
  for (int offset = 16; offset > 0; offset /= 2) {
    __syncwarp();
    if (lane < offset) lanes[threadIdx.x] = m = Merge(m, lanes[threadIdx.x + offset]);
  }
  if (lane != 0) return;
  const float rstd = rsqrtf(m.xx / cols + eps);
  stats[row] = {m.mean_x, rstd, m.mean_g, m.xg / cols * rstd};
}

__global__ void gradients(const float* __restrict__ x, const float* __restrict__ dy, const float* __restrict__ weight,
                          const RowStats* __restrict__ stats, float* __restrict__ dx, float2* __restrict__ partial,
                          int rows, int cols) {
  const int col = blockIdx.x * blockDim.x + threadIdx.x;
  if (col >= cols) return;
  const int begin = blockIdx.y * 64;
  float2 sums = make_float2(0.0f, 0.0f);
  for (int row = begin; row < min(begin + 64, rows); ++row) {
    const size_t at = static_cast<size_t>(row) * cols + col;
    const RowStats s = stats[row];
    const float xhat = (x[at] - s.mean) * s.rstd;
    dx[at] = s.rstd * (dy[at] * weight[col] - (s.avg_g + xhat * s.avg_g_xhat));
    sums.x += dy[at] * xhat;
    sums.y += dy[at];
  }
  partial[blockIdx.y * cols + col] = sums;
}

__global__ void add_strips(const float2* __restrict__ partial, float* dweight, float* dbias, int strips, int cols) {
  const int col = blockIdx.x * blockDim.x + threadIdx.x;
  if (col >= cols) return;
  float2 sums = make_float2(0.0f, 0.0f);
  for (int strip = 0; strip < strips; ++strip) {
    sums.x += partial[strip * cols + col].x;
    sums.y += partial[strip * cols + col].y;
  }
  dweight[col] = sums.x;
  dbias[col] = sums.y;
}
