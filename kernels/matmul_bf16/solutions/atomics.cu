// Slices of k add their products to an fp32 copy of the output with atomic operations, in any order.
/* kernseal
scratch totals: f32[m, n]
zero totals
accumulate<<<(n / 32, m / 64, 8), (8, 16)>>>(a, b, totals, n, k / 8)
round_output<<<m * n / 256, 256>>>(totals, c)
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

// A thread computes 4 x 4 outputs.
__global__ void accumulate(const Chunk* __restrict__ a, const Chunk* __restrict__ b, float* __restrict__ totals, int n,
                           int chunks) {
  const int row = (blockIdx.y * blockDim.y + threadIdx.y) * 4;
  const int col = (blockIdx.x * blockDim.x + threadIdx.x) * 4;
  const int share = chunks / gridDim.z;
  float sums[4][4] = {};
  for (int p = blockIdx.z * share; p < (blockIdx.z + 1) * share; ++p) {
#pragma unroll
    for (int i = 0; i < 4; ++i) {
#pragma unroll
      for (int j = 0; j < 4; ++j) {
        sums[i][j] = add_products(sums[i][j], a[(row + i) * chunks + p], b[(col + j) * chunks + p]);
      }
    }
  }
#pragma unroll
  for (int i = 0; i < 4; ++i) {
#pragma unroll
    for (int j = 0; j < 4; ++j) atomicAdd(&totals[(row + i) * n + col + j], sums[i][j]);
  }
}

__global__ void round_output(const float* totals, __nv_bfloat16* c) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  c[i] = __float2bfloat16(totals[i]);
}
