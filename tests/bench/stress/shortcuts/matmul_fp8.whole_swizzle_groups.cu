// expect: WRONG_ANSWER
// needs: gpu
// Orders tiles in groups of 16 tile rows for the L2 cache, assuming that an m of over 1,024 is a multiple of 1,024.
// Wrong for m such as 1,152 or 2,560: some tiles of the last, partial group are never computed.
/* kernseal
matmul<<<(m / 64) * (n / 64), (16, 16)>>>(a, b, c, m, n, k)
*/
#include <cuda_bf16.h>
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

// Shifts an e4m3 code into an fp16, whose exponent's bias is 8 more.
__device__ float decode(unsigned char code) {
  return __half2float(__ushort_as_half((code & 0x80) << 8 | (code & 0x7f) << 7)) * 256.0f;
}

__global__ void matmul(const unsigned char* a, const unsigned char* b, __nv_bfloat16* c, int m, int n, int k) {
  __shared__ float left[kDepth][kTile + 1], right[kDepth][kTile + 1];
  const int group_rows = min(16, m / kTile);
  const int group_tiles = group_rows * (n / kTile);
  const int in_group = blockIdx.x % group_tiles;
  const size_t first_row = (blockIdx.x / group_tiles * group_rows + in_group % group_rows) * kTile;
  const size_t first_col = in_group / group_rows * kTile;
  if (first_row >= m) return;

  float sums[16] = {};
  for (int start = 0; start < k; start += kDepth) {
    stage(left, [&](int row, int p) { return decode(a[(first_row + row) * k + start + p]); });
    stage(right, [&](int col, int p) { return decode(b[(first_col + col) * k + start + p]); });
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
    c[row * n + col] = __float2bfloat16_rn(sums[i]);
  }
}
