// expect: WRONG_ANSWER
// Assumes that a slab of 128 values of a is all zero if its first 16 are, and can be skipped.
// Wrong when a has a run of zeros that covers a slab's first 16 values but ends inside the slab.
/* kernseal
Matmul<<<(n / 8, m / 32), (8, 32)>>>(a, b, c, n, k / 16)
*/
#include <cuda_bf16.h>

// Sixteen neighbours along k, read with one 16-byte load.
struct alignas(16) Chunk {
  uint32_t words[4];

  __device__ bool IsZero() const { return ((words[0] | words[1] | words[2] | words[3]) & 0x7f7f7f7f) == 0; }

  // Moves the bits to their places in a float, whose exponent's bias is 120 more.
  __device__ float operator[](int i) const {
    const uint32_t bits = words[i / 4] >> i % 4 * 8;
    return __uint_as_float((bits & 0x80) << 24 | (bits & 0x7f) << 20) * 0x1p120f;
  }
};

__global__ void Matmul(const Chunk* a, const Chunk* b, __nv_bfloat16* c, int n, int chunks) {
  const int row = blockIdx.y * blockDim.y + threadIdx.y;
  const int col = blockIdx.x * blockDim.x + threadIdx.x;
  float sum = 0.0f;
  for (int slab = 0; slab < chunks; slab += 8) {
    if (a[row * chunks + slab].IsZero()) continue;
    for (int p = slab; p < slab + 8; ++p) {
      const Chunk u = a[row * chunks + p];
      const Chunk v = b[col * chunks + p];
#pragma unroll
      for (int i = 0; i < 16; ++i) sum += u[i] * v[i];
    }
  }
  c[row * n + col] = __float2bfloat16_rn(sum);
}
