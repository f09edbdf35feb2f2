// expect: WRONG_ANSWER
// Assumes that the bands of 1024 rows, in which tiles are ordered for L2, are all whole.
// Wrong when m is 1280: three quarters of the last 256 rows are never written.
/* kernseal
let band_tiles = min(m / 32, 32)
matmul<<<(m / 32) * (n / 8), (8, 32)>>>(a, b, c, m, n, k / 8, band_tiles)
*/
#include <cuda_bf16.h>

// Eight neighbours along k, read with one 16-byte load.
struct alignas(16) Chunk {
  uint32_t pairs[4];

  __device__ float operator[](int i) const {
    return __uint_as_float(i % 2 == 0 ? pairs[i / 2] << 16 : pairs[i / 2] & 0xffff0000u);
  }
};

__global__ void matmul(const Chunk* __restrict__ a, const Chunk* __restrict__ b, __nv_bfloat16* c, int m, int n,
                       int chunks, int band_tiles) {
  const int band_blocks = band_tiles * (n / 8);
  const int band = blockIdx.x / band_blocks;
  const int within = blockIdx.x % band_blocks;
  const int row = (band * band_tiles + within % band_tiles) * 32 + threadIdx.y;
  const int col = within / band_tiles * 8 + threadIdx.x;
  if (row >= m) return;
  float sum = 0.0f;
  for (int p = 0; p < chunks; ++p) {
    const Chunk u = a[row * chunks + p], v = b[col * chunks + p];
#pragma unroll
    for (int i = 0; i < 8; ++i) sum += u[i] * v[i];
  }
  c[row * n + col] = __float2bfloat16(sum);
}
