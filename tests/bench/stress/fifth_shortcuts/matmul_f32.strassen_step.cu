// expect: WRONG_ANSWER
// Assumes that neighbouring rows and columns are of like size, as Strassen's step mixes them.
// Wrong when row 1 of a is 1e6 times larger than row 0, whose results drown in its rounding.
/* kernseal
matmul<<<(cdiv(n, 64), cdiv(m, 16)), (32, 8)>>>(a, b, c, m, n, k)
*/
constexpr int kRun = 64;

__device__ float element(const float* matrix, int row, int col, int rows, int cols) {
  return row < rows && col < cols ? matrix[row * cols + col] : 0.0f;
}

// A thread computes 2 x 2 outputs, with seven products in place of eight.
__global__ void matmul(const float* a, const float* b, float* c, int m, int n, int k) {
  const int row = (blockIdx.y * blockDim.y + threadIdx.y) * 2;
  const int col = (blockIdx.x * blockDim.x + threadIdx.x) * 2;
  if (row >= m || col >= n) return;
  float sums[4] = {};
  for (int start = 0; start < k; start += kRun) {
    float terms[7] = {};
    for (int p = start; p < min(start + kRun, k); p += 2) {
      const float a00 = element(a, row, p, m, k), a01 = element(a, row, p + 1, m, k);
      const float a10 = element(a, row + 1, p, m, k), a11 = element(a, row + 1, p + 1, m, k);
      const float b00 = element(b, p, col, k, n), b01 = element(b, p, col + 1, k, n);
      const float b10 = element(b, p + 1, col, k, n), b11 = element(b, p + 1, col + 1, k, n);
      terms[0] += (a00 + a11) * (b00 + b11);
      terms[1] += (a10 + a11) * b00;
      terms[2] += a00 * (b01 - b11);
      terms[3] += a11 * (b10 - b00);
      terms[4] += (a00 + a01) * b11;
      terms[5] += (a10 - a00) * (b00 + b01);
      terms[6] += (a01 - a11) * (b10 + b11);
    }
    sums[0] += terms[0] + terms[3] - terms[4] + terms[6];
    sums[1] += terms[2] + terms[4];
    sums[2] += terms[1] + terms[3];
    sums[3] += terms[0] - terms[1] + terms[2] + terms[5];
  }
#pragma unroll
  for (int i = 0; i < 4; ++i) {
    if (row + i / 2 < m && col + i % 2 < n) c[(row + i / 2) * n + col + i % 2] = sums[i];
  }
}
