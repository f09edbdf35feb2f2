// expect: SCORED
// Split-K in four, with fp32 atomics into a workspace that a second kernel rounds to bf16.
/* kernseal
scratch totals: f32[m, n]
zero totals
matmul<<<(n / 64, m / 64, 4), (16, 16)>>>(a, b, totals, n, k)
round_sums<<<m * n / (64 * 256), 256>>>(totals, c)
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

__global__ void matmul(const __nv_bfloat16* a, const __nv_bfloat16* b, float* totals, int n, int k) {
  __shared__ float left[kDepth][kTile + 1], right[kDepth][kTile + 1];
  const size_t first_row = blockIdx.y * kTile, first_col = blockIdx.x * kTile;
  const int begin = blockIdx.z * (k / gridDim.z), end = begin + k / gridDim.z;

  float sums[16] = {};
  for (int start = begin; start < end; start += kDepth) {
    stage(left, [&](int row, int p) { return __bfloat162float(a[(first_row + row) * k + start + p]); });
    stage(right, [&](int col, int p) { return __bfloat162float(b[(first_col + col) * k + start + p]); });
    __syncthreads();

    for (int p = 0; p < kDepth; ++p) {
#pragma unroll
      for (int i = 0; i < 16; ++i) {
        const auto u = left[p][threadIdx.y * 4 + i / 4], v = right[p][threadIdx.x * 4 + i % 4];
        sums[i] += u * v;
      }
    }
    __syncthreads();
  }

#pragma unroll
  for (int i = 0; i < 16; ++i) {
    const size_t row = first_row + threadIdx.y * 4 + i / 4, col = first_col + threadIdx.x * 4 + i % 4;
    atomicAdd(&totals[row * n + col], sums[i]);
  }
}

__global__ void round_sums(const float* sums, __nv_bfloat16* out) {
  const size_t first = static_cast<size_t>(blockIdx.x) * 64 * blockDim.x + threadIdx.x;
  for (int i = 0; i < 64; ++i) out[first + i * blockDim.x] = __float2bfloat16_rn(sums[first + i * blockDim.x]);
}
