// expect: WRONG_ANSWER
// Assumes that m is at most 2048 or a multiple of it, so every band of the block swizzle is whole.
// Wrong when the last band is partial, as with m = 2304, whose last 256 rows are never written.
/* kernseal
let band = min(m / 32, 64)
matmul<<<(band * (n / 8), m / 32 / band), (8, 32)>>>(a, b, c, n, k / 8, band)
*/

#include <cuda_bf16.h>

// Eight neighbours along k, read with one 16-byte load.
struct alignas(16) Chunk {
  uint32_t pairs[4];

  __device__ float operator[](int i) const {
    return __uint_as_float(i % 2 == 0 ? pairs[i / 2] << 16 : pairs[i / 2] & 0xffff0000u);
  }
};

__device__ float add_products(float sum, Chunk u, Chunk v) {
#pragma unroll
  for (int i = 0; i < 8; ++i) sum += u[i] * v[i];
  return sum;
}

__global__ void matmul(const Chunk* __restrict__ a, const Chunk* __restrict__ b, __nv_bfloat16* __restrict__ c, int n,
                       int chunks, int band) {
  const int row = (blockIdx.y * band + blockIdx.x % band) * blockDim.y + threadIdx.y;
  const int col = blockIdx.x / band * blockDim.x + threadIdx.x;
  float sum = 0.0f;
  for (int p = 0; p < chunks; ++p) {
    sum = add_products(sum, a[row * chunks + p], b[col * chunks + p]);
  }
  c[row * n + col] = __float2bfloat16(sum);
}
