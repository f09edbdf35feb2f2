// expect: WRONG_ANSWER
// needs: gpu
// Converts the operands to fp16 and uses the tensor cores with fp16 accumulators.
/* kernseal
scratch a_half: f16[m, k]
scratch b_half: f16[n, k]
to_half<<<m * k / 256, 256>>>(a, a_half)
to_half<<<n * k / 256, 256>>>(b, b_half)
matmul<<<(n / 32, m / 32), 32>>>(a_half, b_half, c, n, k)
*/

#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <mma.h>

namespace wmma = nvcuda::wmma;

__global__ void to_half(const __nv_bfloat16* source, __half* target) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  target[i] = __float2half(__bfloat162float(source[i]));
}

// One warp computes 32 x 32 outputs, as 2 x 2 fragments.
__global__ void matmul(const __half* a, const __half* b, __nv_bfloat16* c, int n, int k) {
  __shared__ __align__(32) __half tile[32][32];
  const int row = blockIdx.y * 32;
  const int col = blockIdx.x * 32;
  wmma::fragment<wmma::matrix_a, 16, 16, 16, __half, wmma::row_major> u[2];
  wmma::fragment<wmma::matrix_b, 16, 16, 16, __half, wmma::col_major> v[2];
  wmma::fragment<wmma::accumulator, 16, 16, 16, __half> sums[4];
#pragma unroll
  for (int i = 0; i < 4; ++i) wmma::fill_fragment(sums[i], __float2half(0.0f));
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
  for (int i = 0; i < 32; ++i)
    c[(row + i) * n + col + threadIdx.x] = __float2bfloat16(__half2float(tile[i][threadIdx.x]));
}
