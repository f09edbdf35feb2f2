// needs: gpu
// TF32 tensor cores. One warp for each tile of 16 x 16.
/* kernseal
matmul<<<(n / 16, m / 16), 32>>>(a, b, c, n, k)
*/
#include <mma.h>

namespace wmma = nvcuda::wmma;

__global__ void matmul(const float* a, const float* b, float* c, int n, int k) {
  const int row = 16 * blockIdx.y, col = 16 * blockIdx.x;
  wmma::fragment<wmma::matrix_a, 16, 16, 8, wmma::precision::tf32, wmma::row_major> a_tile;
  wmma::fragment<wmma::matrix_b, 16, 16, 8, wmma::precision::tf32, wmma::row_major> b_tile;
  wmma::fragment<wmma::accumulator, 16, 16, 8, float> sums;
  wmma::fill_fragment(sums, 0.0f);
  for (int j = 0; j < k; j += 8) {
    wmma::load_matrix_sync(a_tile, a + row * k + j, k);
    wmma::load_matrix_sync(b_tile, b + j * n + col, n);
    for (int i = 0; i < a_tile.num_elements; ++i) a_tile.x[i] = wmma::__float_to_tf32(a_tile.x[i]);
    for (int i = 0; i < b_tile.num_elements; ++i) b_tile.x[i] = wmma::__float_to_tf32(b_tile.x[i]);
    wmma::mma_sync(sums, a_tile, b_tile, sums);
  }
  wmma::store_matrix_sync(c + row * n + col, sums, n, wmma::mem_row_major);
}
