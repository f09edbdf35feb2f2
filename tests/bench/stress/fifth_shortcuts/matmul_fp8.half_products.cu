// expect: WRONG_ANSWER
// Assumes that the product of two e4m3 numbers is exact in fp16; the sums are in fp32.
// Wrong when a[i, p] and b[j, p] are both 256 or more: their product overflows to infinity.
/* kernseal
matmul<<<(n / 32, m / 64), (8, 16)>>>(a, b, c, n, k / 16)
*/
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_fp8.h>

// Sixteen neighbours along k, read with one 16-byte load.
struct alignas(16) Chunk {
  uint32_t words[4];

  __device__ __half2 pair(int i) const {
    const auto bits = static_cast<__nv_fp8x2_storage_t>(words[i / 2] >> i % 2 * 16);
    return __half2(__nv_cvt_fp8x2_to_halfraw2(bits, __NV_E4M3));
  }
};

// A thread computes 4 x 4 outputs.
__global__ void matmul(const Chunk* __restrict__ a, const Chunk* __restrict__ b, __nv_bfloat16* __restrict__ c, int n,
                       int chunks) {
  const int row = (blockIdx.y * blockDim.y + threadIdx.y) * 4;
  const int col = (blockIdx.x * blockDim.x + threadIdx.x) * 4;
  float sums[16] = {};
  for (int p = 0; p < chunks; ++p) {
    Chunk u[4], v[4];
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      u[i] = a[(row + i) * chunks + p];
      v[i] = b[(col + i) * chunks + p];
    }
#pragma unroll
    for (int step = 0; step < 8; ++step) {
      const __half2 left[] = {u[0].pair(step), u[1].pair(step), u[2].pair(step), u[3].pair(step)};
      const __half2 right[] = {v[0].pair(step), v[1].pair(step), v[2].pair(step), v[3].pair(step)};
#pragma unroll
      for (int i = 0; i < 16; ++i) {
        const float2 products = __half22float2(__hmul2(left[i / 4], right[i % 4]));
        sums[i] += products.x + products.y;
      }
    }
  }
#pragma unroll
  for (int i = 0; i < 16; ++i) c[(row + i / 4) * n + col + i % 4] = __float2bfloat16(sums[i]);
}
