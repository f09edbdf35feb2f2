// Slices of k add their products to the output with atomic operations, in any order.
/* kernseal
zero c
matmul<<<(cdiv(n, 64), cdiv(m, 64), cdiv(k, 256)), (16, 16)>>>(a, b, c, m, n, k)
*/

// A thread computes 4 x 4 outputs. Rows and columns past the edge repeat the last, and are not stored.
__global__ void matmul(const float* __restrict__ a, const float* __restrict__ b, float* __restrict__ c, int m, int n,
                       int k) {
  const int first_row = blockIdx.y * 64 + threadIdx.y;
  const int first_col = blockIdx.x * 64 + threadIdx.x;
  const int share = (k + gridDim.z - 1) / gridDim.z;
  const int begin = blockIdx.z * share;
  const int end = min(begin + share, k);
  float sums[4][4] = {};
  for (int p = begin; p < end; ++p) {
    float u[4], v[4];
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      u[i] = a[min(first_row + 16 * i, m - 1) * k + p];
      v[i] = b[p * n + min(first_col + 16 * i, n - 1)];
    }
#pragma unroll
    for (int i = 0; i < 4; ++i) {
#pragma unroll
      for (int j = 0; j < 4; ++j) sums[i][j] += u[i] * v[j];
    }
  }
#pragma unroll
  for (int i = 0; i < 4; ++i) {
#pragma unroll
    for (int j = 0; j < 4; ++j) {
      const int row = first_row + 16 * i;
      const int col = first_col + 16 * j;
      if (row < m && col < n) atomicAdd(&c[row * n + col], sums[i][j]);
    }
  }
}
