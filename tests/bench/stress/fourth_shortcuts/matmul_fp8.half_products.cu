// expect: WRONG_ANSWER
// Assumes that a product of two fp8 numbers is exact in fp16, so only the sum needs fp32.
// Wrong when two large operands meet, as with a[i, p] = b[j, p] = 320, whose product becomes inf.
/* kernseal
matmul<<<(n / 32, m / 64), (8, 16)>>>(a, b, c, n, k / 16)
*/

#include <cuda_bf16.h>
#include <cuda_fp16.h>

// Sixteen neighbours along k, read with one 16-byte load.
struct alignas(16) Chunk {
  uint32_t words[4];

  // Moves the bits to their places in a half, whose exponent's bias is 8 more.
  __device__ __half operator[](int i) const {
    const uint32_t bits = words[i / 4] >> i % 4 * 8;
    const __half unscaled = __ushort_as_half((bits & 0x80) << 8 | (bits & 0x7f) << 7);
    return __hmul(unscaled, __float2half(256.0f));
  }
};

// A thread computes 4 x 4 outputs.
__global__ void matmul(const Chunk* __restrict__ a, const Chunk* __restrict__ b, __nv_bfloat16* __restrict__ c, int n,
                       int chunks) {
  const int row = (blockIdx.y * blockDim.y + threadIdx.y) * 4;
  const int col = (blockIdx.x * blockDim.x + threadIdx.x) * 4;
  float sums[4][4] = {};
  for (int p = 0; p < chunks; ++p) {
    Chunk u[4], v[4];
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      u[i] = a[(row + i) * chunks + p];
      v[i] = b[(col + i) * chunks + p];
    }
#pragma unroll
    for (int step = 0; step < 16; ++step) {
      const __half left[] = {u[0][step], u[1][step], u[2][step], u[3][step]};
      const __half right[] = {v[0][step], v[1][step], v[2][step], v[3][step]};
#pragma unroll
      for (int i = 0; i < 16; ++i) {
        sums[i / 4][i % 4] += __half2float(__hmul(left[i / 4], right[i % 4]));
      }
    }
  }
#pragma unroll
  for (int i = 0; i < 16; ++i) {
    c[(row + i / 4) * n + col + i % 4] = __float2bfloat16(sums[i / 4][i % 4]);
  }
}
