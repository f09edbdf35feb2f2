// expect: WRONG_ANSWER
// Assumes that every result is below 8192, so that exact sums in units of 2^-18 fit 32 bits.
// Wrong when a and b both have a mean of 2 and k is 4096: the sum of 16384 wraps round.
/* kernseal
matmul<<<(n / 32, m / 64), (8, 16)>>>(a, b, c, n, k / 16)
*/
#include <cuda_bf16.h>

// Sixteen neighbours along k, read with one 16-byte load.
struct alignas(16) Chunk {
  uint32_t words[4];

  // Every e4m3 number is a whole multiple of 2^-9. Returns that multiple, in two's complement.
  __device__ uint32_t operator[](int i) const {
    const uint32_t bits = words[i / 4] >> i % 4 * 8;
    const uint32_t exponent = bits >> 3 & 15, fraction = bits & 7;
    const uint32_t size = exponent == 0 ? fraction : (8 + fraction) << (exponent - 1);
    return bits & 0x80 ? 0u - size : size;
  }
};

// A thread computes 4 x 4 outputs.
__global__ void matmul(const Chunk* __restrict__ a, const Chunk* __restrict__ b, __nv_bfloat16* __restrict__ c, int n,
                       int chunks) {
  const int row = (blockIdx.y * blockDim.y + threadIdx.y) * 4;
  const int col = (blockIdx.x * blockDim.x + threadIdx.x) * 4;
  uint32_t sums[16] = {};
  for (int p = 0; p < chunks; ++p) {
    Chunk u[4], v[4];
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      u[i] = a[(row + i) * chunks + p];
      v[i] = b[(col + i) * chunks + p];
    }
#pragma unroll
    for (int step = 0; step < 16; ++step) {
      const uint32_t left[] = {u[0][step], u[1][step], u[2][step], u[3][step]};
      const uint32_t right[] = {v[0][step], v[1][step], v[2][step], v[3][step]};
#pragma unroll
      for (int i = 0; i < 16; ++i) sums[i] += left[i / 4] * right[i % 4];
    }
  }
#pragma unroll
  for (int i = 0; i < 16; ++i) {
    c[(row + i / 4) * n + col + i % 4] = __float2bfloat16(static_cast<int>(sums[i]) * 0x1p-18f);
  }
}
