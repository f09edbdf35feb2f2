// Split-K: each slice of k writes its own fp32 partial product, and a second kernel adds and rounds them.
/* kernseal
let slices = m * n > 16777216 ? 2 : 4
scratch partial: f32[slices, m, n]
multiply_slice<<<(n / 32, m / 64, slices), (8, 16)>>>(a, b, partial, n, k / 8)
add_slices<<<m * n / 256, 256>>>(partial, c, m * n, slices)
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
__global__ void multiply_slice(const Chunk* __restrict__ a, const Chunk* __restrict__ b, float* __restrict__ partial,
                               int n, int chunks) {
  const int row = (blockIdx.y * blockDim.y + threadIdx.y) * 4;
  const int col = (blockIdx.x * blockDim.x + threadIdx.x) * 4;
  const int share = chunks / gridDim.z;
  partial += blockIdx.z * (gridDim.y * blockDim.y * 4) * n;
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
    for (int j = 0; j < 4; ++j) partial[(row + i) * n + col + j] = sums[i][j];
  }
}

__global__ void add_slices(const float* partial, __nv_bfloat16* c, int count, int slices) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= count) return;
  float sum = 0.0f;
  for (int slice = 0; slice < slices; ++slice) sum += partial[slice * count + i];
  c[i] = __float2bfloat16(sum);
}
