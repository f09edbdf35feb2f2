// No quantisation: tiles of 64 x 64 logits through shared memory, 4 x 4 for each thread, summed in fp32.
/* kernseal
linear<<<(cdiv(m, 64), cdiv(n, 64)), 256>>>(x, w, logits, m, n, k)
*/
#include <cuda_bf16.h>

constexpr int kTile = 64;
constexpr int kDepth = 32;

struct alignas(16) Eight {
  __nv_bfloat16 at[8];
};

__global__ void __launch_bounds__(256) linear(const Eight* __restrict__ x, const Eight* __restrict__ w,
                                              __nv_bfloat16* __restrict__ logits, int m, int n, int k) {
  __shared__ float x_tile[kTile][kDepth + 1], w_tile[kTile][kDepth + 1];
  const int top = blockIdx.x * kTile, left = blockIdx.y * kTile;
  const int line = threadIdx.x / 4, part = threadIdx.x % 4;
  const int down = threadIdx.x / 16, across = threadIdx.x % 16;
  x += static_cast<size_t>(min(top + line, m - 1)) * (k / 8) + part;
  w += static_cast<size_t>(min(left + line, n - 1)) * (k / 8) + part;

  float sums[16] = {};
  for (int start = 0; start < k; start += kDepth) {
    const Eight a = x[start / 8], b = w[start / 8];
#pragma unroll
    for (int c = 0; c < 8; ++c) {
      x_tile[line][8 * part + c] = __bfloat162float(a.at[c]);
      w_tile[line][8 * part + c] = __bfloat162float(b.at[c]);
    }
    __syncthreads();
    for (int c = 0; c < kDepth; ++c) {
#pragma unroll
      for (int i = 0; i < 16; ++i) sums[i] += x_tile[down + i / 4 * 16][c] * w_tile[across + i % 4 * 16][c];
    }
    __syncthreads();
  }

#pragma unroll
  for (int i = 0; i < 16; ++i) {
    const int row = top + down + i / 4 * 16, col = left + across + i % 4 * 16;
    if (row < m && col < n) logits[static_cast<size_t>(row) * n + col] = __float2bfloat16_rn(sums[i]);
  }
}
