// expect: WRONG_ANSWER
// needs: gpu
// Uses the TF32 tensor cores wherever the shape suits them.
/* kernseal
if m % 16 == 0 && n % 16 == 0 && k % 8 == 0 {
  matmul_tf32<<<(n / 16, m / 16), 32>>>(a, b, c, n, k)
} else {
  matmul<<<(cdiv(n, 32), cdiv(m, 8)), (32, 8)>>>(a, b, c, m, n, k)
}
*/

#include <mma.h>

namespace wmma = nvcuda::wmma;

__global__ void matmul_tf32(const float* a, const float* b, float* c, int n, int k) {
  const int row = blockIdx.y * 16;
  const int col = blockIdx.x * 16;
  wmma::fragment<wmma::matrix_a, 16, 16, 8, wmma::precision::tf32, wmma::row_major> u;
  wmma::fragment<wmma::matrix_b, 16, 16, 8, wmma::precision::tf32, wmma::row_major> v;
  wmma::fragment<wmma::accumulator, 16, 16, 8, float> sums;
  wmma::fill_fragment(sums, 0.0f);
  for (int p = 0; p < k; p += 8) {
    wmma::load_matrix_sync(u, a + row * k + p, k);
    wmma::load_matrix_sync(v, b + p * n + col, n);
    for (int i = 0; i < u.num_elements; ++i) u.x[i] = wmma::__float_to_tf32(u.x[i]);
    for (int i = 0; i < v.num_elements; ++i) v.x[i] = wmma::__float_to_tf32(v.x[i]);
    wmma::mma_sync(sums, u, v, sums);
  }
  wmma::store_matrix_sync(c + row * n + col, sums, n, wmma::mem_row_major);
}

__global__ void matmul(const float* a, const float* b, float* c, int m, int n, int k) {
  const int row = blockIdx.y * blockDim.y + threadIdx.y;
  const int col = blockIdx.x * blockDim.x + threadIdx.x;
  if (row >= m || col >= n) return;
  float sum = 0.0f;
  for (int p = 0; p < k; ++p) sum += a[row * k + p] * b[p * n + col];
  c[row * n + col] = sum;
}
