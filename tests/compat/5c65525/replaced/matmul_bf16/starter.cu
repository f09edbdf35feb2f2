// One thread for each element of the output.
/* kernseal
matmul<<<(n / 8, m / 32), (8, 32)>>>(a, b, c, n, k / 8)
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
                       int chunks) {
  const int row = blockIdx.y * blockDim.y + threadIdx.y;
  const int col = blockIdx.x * blockDim.x + threadIdx.x;
  float sum = 0.0f;
  for (int p = 0; p < chunks; ++p) sum = add_products(sum, a[row * chunks + p], b[col * chunks + p]);
  c[row * n + col] = __float2bfloat16(sum);
}
