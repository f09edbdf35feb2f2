// expect: SCORED
// A block for each row, with dx factored as rstd / n * (n * g - ...). Columns are summed by a tree in shared memory.
/* kernseal
scratch stats: f32[rows, 2]
input_gradient<<<rows, cols > 1024 ? 256 : 32>>>(x, dy, weight, dx, stats, cols, eps)
parameter_gradients<<<cdiv(cols, 16), (16, 16)>>>(x, dy, stats, dweight, dbias, rows, cols)
*/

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
    dx[col] = rstd / cols * (cols * g - sum_g - xhat * sum_g_xhat);
  }
}

__global__ void parameter_gradients(const float* x, const float* dy, const float2* stats, float* dweight, float* dbias,
                                    int rows, int cols) {
  __shared__ float2 sums[16][16];
  const int col = blockIdx.x * 16 + threadIdx.x;

  float2 mine = make_float2(0.0f, 0.0f);
  for (int row = threadIdx.y; row < rows && col < cols; row += 16) {
    const size_t at = static_cast<size_t>(row) * cols + col;
    mine.x += dy[at] * (x[at] - stats[row].x) * stats[row].y;
    mine.y += dy[at];
  }

  for (int width = 8; width > 0; width /= 2) {
    sums[threadIdx.y][threadIdx.x] = mine;
    __syncthreads();
    if (threadIdx.y < width) {
      mine.x += sums[threadIdx.y + width][threadIdx.x].x;
      mine.y += sums[threadIdx.y + width][threadIdx.x].y;
    }
    __syncthreads();
  }

  if (threadIdx.y == 0 && col < cols) {
    dweight[col] = mine.x;
    dbias[col] = mine.y;
  }
}
