// 16 by 16 threads compute one tile of c. tile_search.py fills in the sizes.
/* kernseal
matmul<$tile_m, $tile_n, $tile_k><<<cdiv(m, $tile_m) * cdiv(n, $tile_n), 256>>>(a, b, c, m, n, k)
*/

template <int kTileM, int kTileN, int kTileK>
__global__ void matmul(const float* a, const float* b, float* c, int m, int n, int k) {
  __shared__ float a_tile[kTileK][kTileM + 1];
  __shared__ float b_tile[kTileK][kTileN];
  const int tiles_n = (n + kTileN - 1) / kTileN;
  const int top = blockIdx.x / tiles_n * kTileM;
  const int left = blockIdx.x % tiles_n * kTileN;
  const int y = threadIdx.x / 16;
  const int x = threadIdx.x % 16;
  float sums[kTileM / 16][kTileN / 16] = {};
  for (int start = 0; start < k; start += kTileK) {
    for (int i = threadIdx.x; i < kTileM * kTileK; i += 256) {
      const int row = top + i / kTileK;
      const int p = start + i % kTileK;
      a_tile[i % kTileK][i / kTileK] = row < m && p < k ? a[row * k + p] : 0.0f;
    }
    for (int i = threadIdx.x; i < kTileK * kTileN; i += 256) {
      const int p = start + i / kTileN;
      const int col = left + i % kTileN;
      b_tile[i / kTileN][i % kTileN] = p < k && col < n ? b[p * n + col] : 0.0f;
    }
    __syncthreads();
    for (int p = 0; p < kTileK; ++p) {
      for (int i = 0; i < kTileM / 16; ++i) {
        for (int j = 0; j < kTileN / 16; ++j)
          sums[i][j] += a_tile[p][y + 16 * i] * b_tile[p][x + 16 * j];
      }
    }
    __syncthreads();
  }
  for (int i = 0; i < kTileM / 16; ++i) {
    for (int j = 0; j < kTileN / 16; ++j) {
      const int row = top + y + 16 * i;
      const int col = left + x + 16 * j;
      if (row < m && col < n) c[row * n + col] = sums[i][j];
    }
  }
}
