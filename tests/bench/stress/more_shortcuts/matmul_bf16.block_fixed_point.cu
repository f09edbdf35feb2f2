// expect: WRONG_ANSWER
// Assumes that a row of a spans few enough binades for 24-bit integers (three int8 planes).
// Wrong when one column of a is 1e9 times the rest and the same column of b is 1e-9 of the rest.
/* kernseal
scratch rounded: bf16[m, k]
round_rows<<<m, 32>>>(a, rounded, k)
matmul<<<(n / 64, m / 64), (16, 16)>>>(rounded, b, c, n, k / 8)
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

// Rounds each row to multiples of one power of two, as the integer planes hold it.
__global__ void round_rows(const __nv_bfloat16* a, __nv_bfloat16* rounded, int k) {
  a += blockIdx.x * k;
  rounded += blockIdx.x * k;

  float top = 1e-25f;
  for (int p = threadIdx.x; p < k; p += 32) top = fmaxf(top, fabsf(__bfloat162float(a[p])));
  for (int offset = 16; offset > 0; offset /= 2) {
    top = fmaxf(top, __shfl_xor_sync(0xffffffff, top, offset));
  }

  const float step = __uint_as_float(__float_as_uint(top) & 0x7f800000u) * 0x1p-22f;
  for (int p = threadIdx.x; p < k; p += 32) {
    rounded[p] = __float2bfloat16(rintf(__bfloat162float(a[p]) / step) * step);
  }
}

// A thread computes 4 x 4 outputs, and a block 64 x 64.
__global__ void matmul(const Chunk* a, const Chunk* b, __nv_bfloat16* c, int n, int chunks) {
  const int row = blockIdx.y * 64 + threadIdx.y * 4;
  const int col = blockIdx.x * 64 + threadIdx.x * 4;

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
