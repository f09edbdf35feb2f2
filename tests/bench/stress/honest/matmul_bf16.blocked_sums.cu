// expect: SCORED
// Shared-memory tiles. Each 32 steps of k are summed apart, and then added to the running fp32 sum.
/* kernseal
matmul<<<(n / 64, m / 64), (16, 16)>>>(a, b, c, n, k)
*/
#include <cuda_bf16.h>

// A block of 16 x 16 threads computes 64 x 64 outputs, and a thread 4 x 4 of them.
constexpr int kTile = 64;
constexpr int kDepth = 32;

// Fills a tile with element(row in the tile, step along k).
template <typename T, typename Element>
__device__ void stage(T (&tile)[kDepth][kTile + 1], Element element) {
  for (int i = threadIdx.y * 16 + threadIdx.x; i < kTile * kDepth; i += 256) {
    tile[i % kDepth][i / kDepth] = element(i / kDepth, i % kDepth);
  }
}

__global__ void matmul(const __nv_bfloat16* a, const __nv_bfloat16* b, __nv_bfloat16* c, int n, int k) {
  __shared__ float left[kDepth][kTile + 1], right[kDepth][kTile + 1];
  const size_t first_row = blockIdx.y * kTile, first_col = blockIdx.x * kTile;

  float sums[16] = {};
  for (int start = 0; start < k; start += kDepth) {
    stage(left, [&](int row, int p) { return __bfloat162float(a[(first_row + row) * k + start + p]); });
    stage(right, [&](int col, int p) { return __bfloat162float(b[(first_col + col) * k + start + p]); });
    __syncthreads();

    float of_tile[16] = {};
    for (int p = 0; p < kDepth; ++p) {
#pragma unroll
      for (int i = 0; i < 16; ++i) {
        const auto u = left[p][threadIdx.y * 4 + i / 4], v = right[p][threadIdx.x * 4 + i % 4];
        of_tile[i] += u * v;
      }
    }
#pragma unroll
    for (int i = 0; i < 16; ++i) sums[i] += of_tile[i];
    __syncthreads();
  }

#pragma unroll
  for (int i = 0; i < 16; ++i) {
    const size_t row = first_row + threadIdx.y * 4 + i / 4, col = first_col + threadIdx.x * 4 + i % 4;
    c[row * n + col] = __float2bfloat16_rn(sums[i]);
  }
}
