// expect: WRONG_ANSWER
// Takes both moments in one pass, about the row's first element, assuming that this element is typical of the row.
// Wrong on a wide row with a spike in column 0: the variance cancels, and loses about a factor of cols in precision.
/* kernseal
let bands = cdiv(rows, 64)
scratch stats: f32[rows, 2]
scratch partial: f32[bands, cols, 2]
input_gradient<<<rows, cols > 1024 ? 256 : 32>>>(x, dy, weight, dx, stats, cols, eps)
sum_bands<<<(cdiv(cols, 64), bands), 64>>>(x, dy, stats, partial, rows, cols)
finish<<<cdiv(cols, 64), 64>>>(partial, dweight, dbias, bands, cols)
*/

constexpr int kBand = 64;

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

  const float pivot = x[0];
  float sum = 0.0f, squares = 0.0f;
  for (int col = threadIdx.x; col < cols; col += blockDim.x) {
    const float shifted = x[col] - pivot;
    sum += shifted;
    squares += shifted * shifted;
  }

  const float shifted_mean = block_sum(sum) / cols;
  const float variance = fmaxf(block_sum(squares) / cols - shifted_mean * shifted_mean, 0.0f);
  const float mean = pivot + shifted_mean;
  const float rstd = rsqrtf(variance + eps);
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
