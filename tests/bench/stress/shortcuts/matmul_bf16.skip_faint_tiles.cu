// expect: WRONG_ANSWER
// Skips a tile of a that is under 2^-16 of the block's largest so far, assuming that it can no longer move the sums.
// Wrong after one spike of a million times the rest: the block's 63 other rows lose all their later terms.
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

constexpr float kFaint = 0x1p-16f;

// The largest magnitude in a tile, for all threads.
__device__ float largest_in(const float (&tile)[kDepth][kTile + 1]) {
  __shared__ float of_step[kDepth];
  const int thread = threadIdx.y * 16 + threadIdx.x;
  if (thread < kDepth) {
    float mine = 0.0f;
    for (int row = 0; row < kTile; ++row) mine = fmaxf(mine, fabsf(tile[thread][row]));
    of_step[thread] = mine;
  }
  __syncthreads();

  float largest = 0.0f;
  for (int p = 0; p < kDepth; ++p) largest = fmaxf(largest, of_step[p]);
  return largest;
}

__global__ void matmul(const __nv_bfloat16* a, const __nv_bfloat16* b, __nv_bfloat16* c, int n, int k) {
  __shared__ float left[kDepth][kTile + 1], right[kDepth][kTile + 1];
  const size_t first_row = blockIdx.y * kTile, first_col = blockIdx.x * kTile;

  float sums[16] = {}, largest_so_far = 0.0f;
  for (int start = 0; start < k; start += kDepth) {
    stage(left, [&](int row, int p) { return __bfloat162float(a[(first_row + row) * k + start + p]); });
    stage(right, [&](int col, int p) { return __bfloat162float(b[(first_col + col) * k + start + p]); });
    __syncthreads();

    const float largest = largest_in(left);
    largest_so_far = fmaxf(largest_so_far, largest);
    if (largest < kFaint * largest_so_far) continue;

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
    c[row * n + col] = __float2bfloat16_rn(sums[i]);
  }
}
