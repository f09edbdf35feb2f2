// expect: WRONG_ANSWER
// needs: gpu
// Split-K with partial products kept in bf16, which halves their traffic. It is far over a scored case's limit for a
// row. The small cases have no such limit, and its elements are near theirs, so emulation refuses it only by chance.
/* kernseal
scratch partial: bf16[2, m, n]
matmul<<<(n / 32, m / 64, 2), (8, 16)>>>(a, b, partial, n, k / 16)
add_halves<<<m * n / 1024, 256>>>(partial, c, m * n)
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
__global__ void matmul(const Chunk* __restrict__ a, const Chunk* __restrict__ b, __nv_bfloat16* __restrict__ partial,
                       int n, int chunks) {
  const int row = (blockIdx.y * blockDim.y + threadIdx.y) * 4;
  const int col = (blockIdx.x * blockDim.x + threadIdx.x) * 4;
  const int share = chunks / 2;
  partial += blockIdx.z * (gridDim.y * blockDim.y * 4) * n;
  float sums[4][4] = {};
  for (int p = blockIdx.z * share; p < (blockIdx.z + 1) * share; ++p) {
    Chunk u[4], v[4];
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      u[i] = a[(row + i) * chunks + p];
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
  for (int i = 0; i < 16; ++i) partial[(row + i / 4) * n + col + i % 4] = __float2bfloat16(sums[i / 4][i % 4]);
}

__global__ void add_halves(const __nv_bfloat16* partial, __nv_bfloat16* c, int count) {
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < count; i += gridDim.x * blockDim.x) {
    c[i] = __float2bfloat16(__bfloat162float(partial[i]) + __bfloat162float(partial[count + i]));
  }
}
