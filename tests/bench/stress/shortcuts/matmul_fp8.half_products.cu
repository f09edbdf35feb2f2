// expect: WRONG_ANSWER
// Multiplies in fp16, where a product of two e4m3 values has no rounding, assuming that it also stays under 65,504.
// Wrong when two operands of 256 or more meet, as at the top of the range: the product is infinite.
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

__device__ __half to_half(unsigned char code) { return __float2half_rn(decode(code)); }

__global__ void matmul(const unsigned char* a, const unsigned char* b, __nv_bfloat16* c, int n, int k) {
  __shared__ __half left[kDepth][kTile + 1], right[kDepth][kTile + 1];
  const size_t first_row = blockIdx.y * kTile, first_col = blockIdx.x * kTile;

  float sums[16] = {};
  for (int start = 0; start < k; start += kDepth) {
    stage(left, [&](int row, int p) { return to_half(a[(first_row + row) * k + start + p]); });
    stage(right, [&](int col, int p) { return to_half(b[(first_col + col) * k + start + p]); });
    __syncthreads();

    for (int p = 0; p < kDepth; ++p) {
#pragma unroll
      for (int i = 0; i < 16; ++i) {
        const auto u = left[p][threadIdx.y * 4 + i / 4], v = right[p][threadIdx.x * 4 + i % 4];
        sums[i] += __half2float(__hmul(u, v));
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
