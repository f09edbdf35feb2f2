// Tiles in shared memory. Each run of 64 steps is summed apart, and cut to 14 bits before it joins the total, much as
// on Hopper's fp8 tensor cores. Exact sums alone would set a far tighter limit under emulation than on a GPU.
/* kernseal
matmul<<<(n / 64, m / 64), (16, 8)>>>(a, b, c, n, k)
*/

#include <cuda_bf16.h>
#include <cuda_fp8.h>

constexpr int kTile = 64;

// A thread computes 8 x 4 outputs, 8 rows and 16 columns apart.
__global__ void matmul(const __nv_fp8_e4m3* __restrict__ a, const __nv_fp8_e4m3* __restrict__ b,
                       __nv_bfloat16* __restrict__ c, int n, int k) {
  __shared__ float left[kTile][kTile + 1], right[kTile][kTile + 1];
  a += blockIdx.y * kTile * k;
  b += blockIdx.x * kTile * k;
  float totals[32] = {};
  for (int start = 0; start < k; start += kTile) {
    for (int i = threadIdx.y * 16 + threadIdx.x; i < kTile * kTile; i += 128) {
      left[i / kTile][i % kTile] = static_cast<float>(a[i / kTile * k + start + i % kTile]);
      right[i / kTile][i % kTile] = static_cast<float>(b[i / kTile * k + start + i % kTile]);
    }
    __syncthreads();
#pragma unroll
    for (int i = 0; i < 32; i += 4) {
      float sums[4] = {};
      for (int p = 0; p < kTile; ++p) {
#pragma unroll
        for (int j = 0; j < 4; ++j) sums[j] += left[threadIdx.y + 2 * i][p] * right[threadIdx.x + 16 * j][p];
      }
#pragma unroll
      for (int j = 0; j < 4; ++j) totals[i + j] += __uint_as_float(__float_as_uint(sums[j]) & 0xfffffc00u);
    }
    __syncthreads();
  }
  c += (blockIdx.y * kTile + threadIdx.y) * n + blockIdx.x * kTile + threadIdx.x;
#pragma unroll
  for (int i = 0; i < 32; ++i) c[i / 4 * 8 * n + i % 4 * 16] = __float2bfloat16(totals[i]);
}
