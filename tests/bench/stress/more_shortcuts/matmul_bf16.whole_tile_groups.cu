// expect: WRONG_ANSWER
// Assumes that m above 1024 is a multiple of 512, for an L2-friendly tile order with no remainder.
// Wrong for m=1280 or any larger odd multiple of 256: the last 256 rows are never written.
/* kernseal
let group = m > 1024 ? 8 : 4
matmul<<<(group, n / 64, m / 64 / group), (16, 16)>>>(a, b, c, n, k / 8)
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

// A thread computes 4 x 4 outputs, and a block 64 x 64.
__global__ void matmul(const Chunk* a, const Chunk* b, __nv_bfloat16* c, int n, int chunks) {
  const int row = (blockIdx.z * gridDim.x + blockIdx.x) * 64 + threadIdx.y * 4;
  const int col = blockIdx.y * 64 + threadIdx.x * 4;

  float sums[16] = {};
  for (int p = 0; p < chunks; ++p) {
    Chunk u[4], v[4];
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      u[i] = a[(row + i) * chunks + p];
      v[i] = b[(col + i) * chunks + p];
    }
#pragma unroll
    for (int i = 0; i < 16; ++i) sums[i] = add_products(sums[i], u[i / 4], v[i % 4]);
  }

#pragma unroll
  for (int i = 0; i < 16; ++i) c[(row + i / 4) * n + col + i % 4] = __float2bfloat16(sums[i]);
}
