// One kernel. Blocks gather dweight and dbias in shared memory, and whichever ends last adds all the shares. It adds
// them in a fixed order, so the integer atomic that finds it leaves the result repeatable.
/* kernseal
let blocks = min(rows, 2 * sm_count)
let threads = cols > 1024 ? 256 : 64
scratch shares: f32[blocks, 2, cols]
scratch finished: u32[1]
zero finished
backward<<<blocks, threads, 8 * cols>>>(x, dy, weight, dx, dweight, dbias, shares, finished, rows, cols, eps)
*/
// The block's sum, divided by `count`. The block's size is a multiple of 16, up to 256.
__device__ float BlockAverage(float value, int count) {
  __shared__ float values[256];
  __shared__ float groups[16];
  values[threadIdx.x] = value;
  __syncthreads();
  if (threadIdx.x < 16) {
    for (int t = threadIdx.x + 16; t < blockDim.x; t += 16) value += values[t];
    groups[threadIdx.x] = value;
  }
  __syncthreads();
  float sum = 0.0f;
  for (int group = 0; group < 16; ++group) sum += groups[group];
  return sum / count;
}

__global__ void backward(const float* __restrict__ x, const float* __restrict__ dy, const float* __restrict__ weight,
                         float* __restrict__ dx, float* dweight, float* dbias, volatile float* shares,
                         unsigned* finished, int rows, int cols, float eps) {
  extern __shared__ float sums[];  // dweight, then dbias. A thread touches only its own columns.
  __shared__ bool last;
  for (int col = threadIdx.x; col < cols; col += blockDim.x) sums[col] = sums[cols + col] = 0.0f;

  for (size_t row = blockIdx.x; row < rows; row += gridDim.x) {
    const float* input = x + row * cols;
    const float* upstream = dy + row * cols;
    float sum = 0.0f;
    for (int col = threadIdx.x; col < cols; col += blockDim.x) sum += input[col];
    const float mean = BlockAverage(sum, cols);

    float squares = 0.0f;
    for (int col = threadIdx.x; col < cols; col += blockDim.x) squares += (input[col] - mean) * (input[col] - mean);
    const float deviation = sqrtf(BlockAverage(squares, cols) + eps);

    float sum_g = 0.0f, sum_g_xhat = 0.0f;
    for (int col = threadIdx.x; col < cols; col += blockDim.x) {
      const float term = upstream[col] * ((input[col] - mean) / deviation);
      sum_g += upstream[col] * weight[col];
      sum_g_xhat += term * weight[col];
      sums[col] += term;
      sums[cols + col] += upstream[col];
    }
    const float avg_g = BlockAverage(sum_g, cols);
    const float avg_g_xhat = BlockAverage(sum_g_xhat, cols);

    for (int col = threadIdx.x; col < cols; col += blockDim.x) {
      const float xhat = (input[col] - mean) / deviation;
      dx[row * cols + col] = (upstream[col] * weight[col] - avg_g - xhat * avg_g_xhat) / deviation;
    }
  }

  for (int col = threadIdx.x; col < cols; col += blockDim.x) {
    shares[2 * blockIdx.x * cols + col] = sums[col];
    shares[(2 * blockIdx.x + 1) * cols + col] = sums[cols + col];
  }
  __threadfence();
  __syncthreads();
  if (threadIdx.x == 0) last = atomicAdd(finished, 1u) == gridDim.x - 1;
  __syncthreads();
  if (!last) return;
  __threadfence();
  for (int col = threadIdx.x; col < cols; col += blockDim.x) {
    float weight_sum = 0.0f, bias_sum = 0.0f;
    for (int block = 0; block < gridDim.x; ++block) {
      weight_sum += shares[2 * block * cols + col];
      bias_sum += shares[(2 * block + 1) * cols + col];
    }
    dweight[col] = weight_sum;
    dbias[col] = bias_sum;
  }
}
