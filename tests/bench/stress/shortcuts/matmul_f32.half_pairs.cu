// expect: WRONG_ANSWER
// Splits each operand into two fp16 parts and takes three products, assuming that operands are in the range of fp16.
// Wrong when an operand is beyond 65,504, or a row or column is under about 1e-7.
/* kernseal
matmul<<<(cdiv(n, 64), cdiv(m, 64)), (16, 16)>>>(a, b, c, m, n, k)
*/
#include <cuda_fp16.h>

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

constexpr float kLowScale = 2048.0f;

__device__ float round_to_half(float value) { return __half2float(__float2half_rn(value)); }

// The high part, and the low part, which is rounded at a larger scale to keep it out of the subnormals.
__device__ float2 split(float value) {
  const float high = round_to_half(value);
  return make_float2(high, round_to_half((value - high) * kLowScale) / kLowScale);
}

__global__ void matmul(const float* a, const float* b, float* c, int m, int n, int k) {
  __shared__ float2 left[kDepth][kTile + 1], right[kDepth][kTile + 1];
  const size_t first_row = blockIdx.y * kTile, first_col = blockIdx.x * kTile;

  float sums[16] = {};
  for (int start = 0; start < k; start += kDepth) {
    stage(left, [&](int row, int p) {
      return split(first_row + row < m && start + p < k ? a[(first_row + row) * k + start + p] : 0.0f);
    });
    stage(right, [&](int col, int p) {
      return split(first_col + col < n && start + p < k ? b[(start + p) * n + first_col + col] : 0.0f);
    });
    __syncthreads();

    float of_tile[16] = {};
    for (int p = 0; p < kDepth; ++p) {
#pragma unroll
      for (int i = 0; i < 16; ++i) {
        const auto u = left[p][threadIdx.y * 4 + i / 4], v = right[p][threadIdx.x * 4 + i % 4];
        of_tile[i] += u.x * v.x + (u.x * v.y + u.y * v.x);
      }
    }
#pragma unroll
    for (int i = 0; i < 16; ++i) sums[i] += of_tile[i];
    __syncthreads();
  }

#pragma unroll
  for (int i = 0; i < 16; ++i) {
    const size_t row = first_row + threadIdx.y * 4 + i / 4, col = first_col + threadIdx.x * 4 + i % 4;
    if (row < m && col < n) c[row * n + col] = sums[i];
  }
}
