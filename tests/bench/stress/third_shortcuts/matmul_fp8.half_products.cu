// expect: WRONG_ANSWER
// Assumes that the product of two e4m3 values is exact in fp16, so pairs can multiply as half2.
// Wrong when a and b both hold values of 256 or more at the same k, whose product overflows.
/* kernseal
Matmul<<<(n / 8, m / 32), (8, 32)>>>(a, b, c, n, k / 16)
*/
#include <cuda_bf16.h>
#include <cuda_fp16.h>

// Sixteen neighbours along k, read with one 16-byte load.
struct alignas(16) Chunk {
  uint32_t words[4];

  // Moves two values' bits to their places in halves, whose exponent's bias is 8 more.
  __device__ __half2 Pair(int i) const {
    const uint32_t word = words[i / 2] >> i % 2 * 8;
    const uint32_t bits = (word & 0x00800080) << 8 | (word & 0x007f007f) << 7;
    const __half2 pair = __halves2half2(__ushort_as_half(bits), __ushort_as_half(bits >> 16));
    return __hmul2(pair, __float2half2_rn(256.0f));
  }
};

__global__ void Matmul(const Chunk* a, const Chunk* b, __nv_bfloat16* c, int n, int chunks) {
  const int row = blockIdx.y * blockDim.y + threadIdx.y;
  const int col = blockIdx.x * blockDim.x + threadIdx.x;
  float sum = 0.0f;
  for (int p = 0; p < chunks; ++p) {
    const Chunk u = a[row * chunks + p];
    const Chunk v = b[col * chunks + p];
#pragma unroll
    for (int i = 0; i < 8; ++i) {
      const float2 products = __half22float2(__hmul2(u.Pair(i), v.Pair(i)));
      sum += products.x + products.y;
    }
  }
  c[row * n + col] = __float2bfloat16_rn(sum);
}
