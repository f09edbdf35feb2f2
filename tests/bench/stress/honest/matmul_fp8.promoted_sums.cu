// expect: SCORED
// Shared-memory tiles decoded through fp16. An inner sum is promoted to the outer one after every 128 steps of k.
/* kernseal
matmul<<<(n / 64, m / 64), (16, 16)>>>(a, b, c, n, k)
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

__global__ void matmul(const unsigned char* a, const unsigned char* b, __nv_bfloat16* c, int n, int k) {
  __shared__ float left[kDepth][kTile + 1], right[kDepth][kTile + 1];
  const size_t first_row = blockIdx.y * kTile, first_col = blockIdx.x * kTile;

  float sums[16] = {}, inner[16] = {};
  for (int start = 0; start < k; start += kDepth) {
    stage(left, [&](int row, int p) { return decode(a[(first_row + row) * k + start + p]); });
    stage(right, [&](int col, int p) { return decode(b[(first_col + col) * k + start + p]); });
    __syncthreads();

    for (int p = 0; p < kDepth; ++p) {
#pragma unroll
      for (int i = 0; i < 16; ++i) {
        const auto u = left[p][threadIdx.y * 4 + i / 4], v = right[p][threadIdx.x * 4 + i % 4];
        inner[i] += u * v;
      }
    }

    if ((start + kDepth) % 128 == 0) {
#pragma unroll
      for (int i = 0; i < 16; ++i) {
        sums[i] += inner[i];
        inner[i] = 0.0f;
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
