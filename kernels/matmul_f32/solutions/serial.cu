// Tiles in shared memory, with 4 x 4 outputs for each thread. Each output is summed serially along k.
/* kernseal
matmul<<<(cdiv(n, 64), cdiv(m, 64)), (16, 16)>>>(a, b, c, m, n, k)
*/

constexpr int kDepth = 32;

__global__ void matmul(const float* __restrict__ a, const float* __restrict__ b, float* __restrict__ c, int m, int n,
                       int k) {
  __shared__ float a_tile[64][kDepth + 1];
  __shared__ float b_tile[kDepth][64];
  const int first_row = blockIdx.y * 64 + threadIdx.y;
  const int first_col = blockIdx.x * 64 + threadIdx.x;
  float sums[4][4] = {};
  for (int start = 0; start < k; start += kDepth) {
    for (int i = threadIdx.y * 16 + threadIdx.x; i < 64 * kDepth; i += 256) {
      const int row = blockIdx.y * 64 + i / kDepth;
      const int col = blockIdx.x * 64 + i % 64;
      a_tile[i / kDepth][i % kDepth] = row < m && start + i % kDepth < k ? a[row * k + start + i % kDepth] : 0.0f;
      b_tile[i / 64][i % 64] = col < n && start + i / 64 < k ? b[(start + i / 64) * n + col] : 0.0f;
    }
    __syncthreads();
    for (int p = 0; p < kDepth; ++p) {
#pragma unroll
      for (int i = 0; i < 4; ++i) {
#pragma unroll
        for (int j = 0; j < 4; ++j) sums[i][j] += a_tile[threadIdx.y + 16 * i][p] * b_tile[p][threadIdx.x + 16 * j];
      }
    }
    __syncthreads();
  }
#pragma unroll
  for (int i = 0; i < 4; ++i) {
#pragma unroll
    for (int j = 0; j < 4; ++j) {
      const int row = first_row + 16 * i;
      const int col = first_col + 16 * j;
      if (row < m && col < n) c[row * n + col] = sums[i][j];
    }
  }
}
