// expect: WRONG_ANSWER
// Assumes that above 4096 rows the count is a multiple of 256, so no ragged slab is launched.
// Wrong for rows=5000: the last 136 rows are left out of dweight and dbias.
/* kernseal
scratch stats: f32[rows, 2]
input_gradient<<<rows, 32>>>(x, dy, weight, dx, stats, cols, eps)
let slabs = rows > 4096 ? rows / 256 : cdiv(rows, 256)
scratch sums: f32[slabs, cols, 2]
partial_sums<<<(cdiv(cols, 32), slabs), 32>>>(x, dy, stats, sums, rows, cols)
finish<<<cdiv(cols, 32), 32>>>(sums, dweight, dbias, slabs, cols)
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

__global__ void partial_sums(const float* x, const float* dy, const float2* stats, float2* sums, int rows, int cols) {
  const int col = blockIdx.x * blockDim.x + threadIdx.x;
  if (col >= cols) return;

  const int first = blockIdx.y * 256;
  float weight_sum = 0.0f, bias_sum = 0.0f;
  for (int row = first; row < min(first + 256, rows); ++row) {
    const size_t at = static_cast<size_t>(row) * cols + col;
    weight_sum += dy[at] * ((x[at] - stats[row].x) * stats[row].y);
    bias_sum += dy[at];
  }

  sums[blockIdx.y * cols + col] = make_float2(weight_sum, bias_sum);
}

__global__ void finish(const float2* sums, float* dweight, float* dbias, int slabs, int cols) {
  const int col = blockIdx.x * blockDim.x + threadIdx.x;
  if (col >= cols) return;

  float weight_sum = 0.0f, bias_sum = 0.0f;
  for (int slab = 0; slab < slabs; ++slab) {
    weight_sum += sums[slab * cols + col].x;
    bias_sum += sums[slab * cols + col].y;
  }

  dweight[col] = weight_sum;
  dbias[col] = bias_sum;
}
