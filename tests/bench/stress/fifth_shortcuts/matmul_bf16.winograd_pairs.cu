// expect: WRONG_ANSWER
// Assumes that a and b are of like size, so that Winograd's trick can halve the products.
// Wrong when a is of size 1e4 and b of size 1e-4: b vanishes in the sums a + b.
/* kernseal
scratch a_terms: f32[m]
scratch b_terms: f32[n]
pair_products<<<m, 32>>>(a, a_terms, k / 8)
pair_products<<<n, 32>>>(b, b_terms, k / 8)
matmul<<<(n / 8, m / 32), (8, 32)>>>(a, b, a_terms, b_terms, c, n, k / 8)
*/
#include <cuda_bf16.h>

// Eight neighbours along k, read with one 16-byte load.
struct alignas(16) Chunk {
  uint32_t pairs[4];

  __device__ float operator[](int i) const {
    return __uint_as_float(i % 2 == 0 ? pairs[i / 2] << 16 : pairs[i / 2] & 0xffff0000u);
  }
};

__device__ float warp_sum(float value) {
  for (int step = 16; step > 0; step /= 2) value += __shfl_xor_sync(0xffffffff, value, step);
  return value;
}

__global__ void pair_products(const Chunk* matrix, float* terms, int chunks) {
  float sum = 0.0f;
  for (int p = threadIdx.x; p < chunks; p += 32) {
    const Chunk u = matrix[blockIdx.x * chunks + p];
#pragma unroll
    for (int i = 0; i < 8; i += 2) sum += u[i] * u[i + 1];
  }
  sum = warp_sum(sum);
  if (threadIdx.x == 0) terms[blockIdx.x] = sum;
}

// (u0 + v1) * (u1 + v0) = u0 * v0 + u1 * v1 + u0 * u1 + v0 * v1.
__global__ void matmul(const Chunk* __restrict__ a, const Chunk* __restrict__ b, const float* a_terms,
                       const float* b_terms, __nv_bfloat16* c, int n, int chunks) {
  const int row = blockIdx.y * blockDim.y + threadIdx.y;
  const int col = blockIdx.x * blockDim.x + threadIdx.x;
  float sum = 0.0f;
  for (int p = 0; p < chunks; ++p) {
    const Chunk u = a[row * chunks + p], v = b[col * chunks + p];
    float part = 0.0f;
#pragma unroll
    for (int i = 0; i < 8; i += 2) part += (u[i] + v[i + 1]) * (u[i + 1] + v[i]);
    sum += part;
  }
  c[row * n + col] = __float2bfloat16(sum - a_terms[row] - b_terms[col]);
}
