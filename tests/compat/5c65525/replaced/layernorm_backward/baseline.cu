// Reads x and dy once. Each block holds one row at a time in registers, along with its share of dweight and dbias.
// A second kernel adds the shares in a fixed order.
/* kernseal
let width = cols % 4 == 0 ? 4 : 1
let threads = 32 * cdiv(cols, 512)
let items = cdiv(cols, width * threads)
let blocks = min(rows, 512 / threads * sm_count)
let lanes = blocks >= 128 ? 32 : 2
scratch shares: f32[2, blocks, cols]
backward<threads, items, width><<<blocks, threads>>>(x, dy, weight, dx, shares, rows, cols, eps)
add_shares<<<(cdiv(cols, 32), 2), (32, lanes)>>>(shares, dweight, dbias, blocks, cols)
*/
template <int kWidth>
struct alignas(4 * kWidth) Vector {
  float at[kWidth];
};

// Sums each of `values` over the block. A barrier must separate two calls that use the same `staging`.
template <int kWarps, int kCount>
__device__ void BlockSum(float (&values)[kCount], float (&staging)[kCount][kWarps]) {
#pragma unroll
  for (int i = 0; i < kCount; ++i) {
#pragma unroll
    for (int offset = 16; offset > 0; offset /= 2) values[i] += __shfl_xor_sync(0xffffffffu, values[i], offset);
    if (threadIdx.x % 32 == 0) staging[i][threadIdx.x / 32] = values[i];
  }
  __syncthreads();
#pragma unroll
  for (int i = 0; i < kCount; ++i) {
    values[i] = 0.0f;
#pragma unroll
    for (int warp = 0; warp < kWarps; ++warp) values[i] += staging[i][warp];
  }
}

template <int kThreads, int kItems, int kWidth>
__global__ void __launch_bounds__(kThreads, 512 / kThreads)
    backward(const Vector<kWidth>* __restrict__ x, const Vector<kWidth>* __restrict__ dy,
             const Vector<kWidth>* __restrict__ weight, Vector<kWidth>* __restrict__ dx,
             Vector<kWidth>* __restrict__ shares, int rows, int cols, float eps) {
  __shared__ float mean_staging[1][kThreads / 32];
  __shared__ float moment_staging[3][kThreads / 32];
  const int vectors = cols / kWidth;
  Vector<kWidth> gain[kItems] = {}, dweight[kItems] = {}, dbias[kItems] = {};
#pragma unroll
  for (int i = 0; i < kItems; ++i) {
    const int v = i * kThreads + threadIdx.x;
    if (v < vectors) gain[i] = weight[v];
  }

  for (size_t row = blockIdx.x; row < rows; row += gridDim.x) {
    Vector<kWidth> input[kItems] = {}, upstream[kItems] = {};
#pragma unroll
    for (int i = 0; i < kItems; ++i) {
      const int v = i * kThreads + threadIdx.x;
      if (v >= vectors) continue;
      input[i] = x[row * vectors + v];
      upstream[i] = dy[row * vectors + v];
    }

    float sum[1] = {};
#pragma unroll
    for (int i = 0; i < kItems; ++i) {
#pragma unroll
      for (int j = 0; j < kWidth; ++j) sum[0] += input[i].at[j];
    }
    BlockSum(sum, mean_staging);
    const float mean = sum[0] / cols;

    float moments[3] = {};
#pragma unroll
    for (int i = 0; i < kItems; ++i) {
      if (i * kThreads + threadIdx.x >= vectors) continue;
#pragma unroll
      for (int j = 0; j < kWidth; ++j) {
        const float centred = input[i].at[j] -= mean;
        const float g = upstream[i].at[j] * gain[i].at[j];
        moments[0] += centred * centred;
        moments[1] += g;
        moments[2] += g * centred;
      }
    }
    BlockSum(moments, moment_staging);
    const float rstd = rsqrtf(moments[0] / cols + eps);
    const float avg_g = moments[1] / cols;
    const float avg_g_xhat = moments[2] / cols * rstd;

#pragma unroll
    for (int i = 0; i < kItems; ++i) {
      const int v = i * kThreads + threadIdx.x;
      if (v >= vectors) continue;
      Vector<kWidth> result;
#pragma unroll
      for (int j = 0; j < kWidth; ++j) {
        const float xhat = input[i].at[j] * rstd;
        result.at[j] = rstd * (upstream[i].at[j] * gain[i].at[j] - avg_g - xhat * avg_g_xhat);
        dweight[i].at[j] += upstream[i].at[j] * xhat;
        dbias[i].at[j] += upstream[i].at[j];
      }
      dx[row * vectors + v] = result;
    }
  }

#pragma unroll
  for (int i = 0; i < kItems; ++i) {
    const int v = i * kThreads + threadIdx.x;
    if (v >= vectors) continue;
    shares[blockIdx.x * vectors + v] = dweight[i];
    shares[(gridDim.x + blockIdx.x) * vectors + v] = dbias[i];
  }
}

// blockIdx.y chooses the output.
__global__ void add_shares(const float* __restrict__ shares, float* dweight, float* dbias, int blocks, int cols) {
  __shared__ float sums[32][32];
  const int col = blockIdx.x * 32 + threadIdx.x;
  shares += blockIdx.y * blocks * cols;
  float sum = 0.0f;
  if (col < cols) {
#pragma unroll 8
    for (int block = threadIdx.y; block < blocks; block += blockDim.y) sum += shares[block * cols + col];
  }
  sums[threadIdx.y][threadIdx.x] = sum;
  __syncthreads();
  if (threadIdx.y != 0 || col >= cols) return;
  for (int lane = 1; lane < blockDim.y; ++lane) sum += sums[lane][threadIdx.x];
  (blockIdx.y == 0 ? dweight : dbias)[col] = sum;
}
