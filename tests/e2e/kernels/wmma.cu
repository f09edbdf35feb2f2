/* kernseal
add<<<cdiv(n, 256), 256>>>(a, b, c, n)
scratch tile: f32[256]
fill<<<1, 32>>>(tile)
*/
#include <mma.h>

#include "add.cuh"

__global__ void fill(float* tile) {
  using namespace nvcuda;
  wmma::fragment<wmma::accumulator, 16, 16, 16, float> sums;
  wmma::fill_fragment(sums, 0.0f);
  wmma::store_matrix_sync(tile, sums, 16, wmma::mem_row_major);
}
