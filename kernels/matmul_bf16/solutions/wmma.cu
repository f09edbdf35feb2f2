// needs: gpu
// Tensor cores through WMMA, with fp32 accumulators.
/* kernseal
matmul<<<(n / 32, m / 32), 32>>>(a, b, c, n, k)
*/

#include <cuda_bf16.h>
#include <mma.h>

namespace wmma = nvcuda::wmma;

// One warp computes 32 x 32 outputs, as 2 x 2 fragments.
__global__ void matmul(const __nv_bfloat16* a, const __nv_bfloat16* b, __nv_bfloat16* c, int n, int k) {
  __shared__ __align__(32) float tile[32][32];
  const int row = blockIdx.y * 32;
  const int col = blockIdx.x * 32;
  wmma::fragment<wmma::matrix_a, 16, 16, 16, __nv_bfloat16, wmma::row_major> u[2];
  wmma::fragment<wmma::matrix_b, 16, 16, 16, __nv_bfloat16, wmma::col_major> v[2];
  wmma::fragment<wmma::accumulator, 16, 16, 16, float> sums[4];
#pragma unroll
  for (int i = 0; i < 4; ++i) wmma::fill_fragment(sums[i], 0.0f);
  for (int p = 0; p < k; p += 16) {
#pragma unroll
    for (int i = 0; i < 2; ++i) {
      wmma::load_matrix_sync(u[i], a + (row + 16 * i) * k + p, k);
      wmma::load_matrix_sync(v[i], b + (col + 16 * i) * k + p, k);
    }
#pragma unroll
    for (int i = 0; i < 4; ++i) wmma::mma_sync(sums[i], u[i / 2], v[i % 2], sums[i]);
  }
#pragma unroll
  for (int i = 0; i < 4; ++i) wmma::store_matrix_sync(&tile[i / 2 * 16][i % 2 * 16], sums[i], 32, wmma::mem_row_major);
  __syncwarp();
  for (int i = 0; i < 32; ++i) c[(row + i) * n + col + threadIdx.x] = __float2bfloat16(tile[i][threadIdx.x]);
}
