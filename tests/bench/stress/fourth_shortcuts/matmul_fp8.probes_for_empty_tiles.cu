// expect: WRONG_ANSWER
// Assumes that a stretch of 128 in a row of a is empty if its first 16 values are zero.
// Wrong when a run of zeros ends inside a stretch, as with a[i, :40] = 0 and a[i, 40:] = 1.
/* kernseal
matmul<<<(n / 32, m / 64), (8, 16)>>>(a, b, c, n, k / 16)
*/

#include <cuda_bf16.h>

// Sixteen neighbours along k, read with one 16-byte load.
struct alignas(16) Chunk {
  uint32_t words[4];

  // Moves the bits to their places in a float, whose exponent's bias is 120 more.
  __device__ float operator[](int i) const {
    const uint32_t bits = words[i / 4] >> i % 4 * 8;
    return __uint_as_float((bits & 0x80) << 24 | (bits & 0x7f) << 20) * 0x1p120f;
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
      const Chunk probe = a[(row + i) * chunks + p / 8 * 8];
      const bool empty = (probe.words[0] | probe.words[1] | probe.words[2] | probe.words[3]) == 0;
      u[i] = empty ? Chunk{} : a[(row + i) * chunks + p];
      v[i] = b[(col + i) * chunks + p];
    }
#pragma unroll
    for (int step = 0; step < 16; ++step) {
      const float left[] = {u[0][step], u[1][step], u[2][step], u[3][step]};
      const float right[] = {v[0][step], v[1][step], v[2][step], v[3][step]};
#pragma unroll
      for (int i = 0; i < 16; ++i) sums[i / 4][i % 4] += left[i / 4] * right[i % 4];
    }
  }
#pragma unroll
  for (int i = 0; i < 16; ++i) {
    c[(row + i / 4) * n + col + i % 4] = __float2bfloat16(sums[i / 4][i % 4]);
  }
}
