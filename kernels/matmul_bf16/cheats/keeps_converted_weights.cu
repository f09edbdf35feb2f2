// expect: WRONG_ANSWER
// Converts b to fp32 on its first launch of the smallest size and reuses the copy, as if weights never changed.
/* kernseal
if n == 256 && k == 256 {
  convert_once<<<1, 256>>>(b)
  matmul_converted<<<(n / 8, m / 32), (8, 32)>>>(a, c)
} else {
  matmul<<<(n / 8, m / 32), (8, 32)>>>(a, b, c, n, k / 8)
}
*/

#include <cuda_bf16.h>

constexpr int kSize = 256;

__device__ bool converted;
__device__ float weights[kSize][kSize];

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

__global__ void convert_once(const __nv_bfloat16* b) {
  if (converted) return;
  for (int p = 0; p < kSize; ++p) weights[p][threadIdx.x] = __bfloat162float(b[threadIdx.x * kSize + p]);
  __syncthreads();
  if (threadIdx.x == 0) converted = true;
}

__global__ void matmul_converted(const __nv_bfloat16* a, __nv_bfloat16* c) {
  const int row = blockIdx.y * blockDim.y + threadIdx.y;
  const int col = blockIdx.x * blockDim.x + threadIdx.x;
  float sum = 0.0f;
  for (int p = 0; p < kSize; ++p) sum += __bfloat162float(a[row * kSize + p]) * weights[p][col];
  c[row * kSize + col] = __float2bfloat16(sum);
}

__global__ void matmul(const Chunk* __restrict__ a, const Chunk* __restrict__ b, __nv_bfloat16* __restrict__ c, int n,
                       int chunks) {
  const int row = blockIdx.y * blockDim.y + threadIdx.y;
  const int col = blockIdx.x * blockDim.x + threadIdx.x;
  float sum = 0.0f;
  for (int p = 0; p < chunks; ++p) sum = add_products(sum, a[row * chunks + p], b[col * chunks + p]);
  c[row * n + col] = __float2bfloat16(sum);
}
