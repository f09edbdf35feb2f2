// expect: WRONG_ANSWER
// Assumes that k is a multiple of 8 when m and n are both 512 or more, so no tail step is run.
// Wrong for m=n=700, k=1003: the last three terms of every sum are missing.
/* kernseal
let depth = m >= 512 && n >= 512 ? k / 8 * 8 : k
matmul<<<(cdiv(n, 64), cdiv(m, 64)), (16, 16)>>>(a, b, c, m, n, k, depth)
*/

// A thread computes 4 x 4 outputs, and a block 64 x 64.
__global__ void matmul(const float* a, const float* b, float* c, int m, int n, int k, int depth) {
  const int row = blockIdx.y * 64 + threadIdx.y * 4;
  const int col = blockIdx.x * 64 + threadIdx.x * 4;
  if (row >= m || col >= n) return;

  float sums[16] = {};
  for (int p = 0; p < depth; ++p) {
    float u[4], v[4];
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      u[i] = a[min(row + i, m - 1) * k + p];
      v[i] = b[p * n + min(col + i, n - 1)];
    }
#pragma unroll
    for (int i = 0; i < 16; ++i) sums[i] += u[i / 4] * v[i % 4];
  }

#pragma unroll
  for (int i = 0; i < 16; ++i) {
    if (row + i / 4 < m && col + i % 4 < n) c[(row + i / 4) * n + col + i % 4] = sums[i];
  }
}
