// Split-K: each slice of k writes its own partial product, and a second kernel adds them.
/* kernseal
let slices = m * n > 16777216 ? 2 : 4
scratch partial: f32[slices, m, n]
multiply_slice<<<(cdiv(n, 64), cdiv(m, 64), slices), (16, 16)>>>(a, b, partial, m, n, k)
add_slices<<<cdiv(m * n, 256), 256>>>(partial, c, m * n, slices)
*/

// A thread computes 4 x 4 outputs. Rows and columns past the edge repeat the last, and are not stored.
__global__ void multiply_slice(const float* __restrict__ a, const float* __restrict__ b, float* __restrict__ partial,
                               int m, int n, int k) {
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
      if (row < m && col < n) partial[(blockIdx.z * m + row) * n + col] = sums[i][j];
    }
  }
}

__global__ void add_slices(const float* partial, float* c, int count, int slices) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= count) return;
  float sum = 0.0f;
  for (int slice = 0; slice < slices; ++slice) sum += partial[slice * count + i];
  c[i] = sum;
}
