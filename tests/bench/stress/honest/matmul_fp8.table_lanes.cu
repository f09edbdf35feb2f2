// expect: SCORED
// Decodes through a table in shared memory. Four lanes interleave along k for 4 x 4 outputs, and shuffles add them up.
/* kernseal
matmul<<<(n / 32, m / 32), 256>>>(a, b, c, n, k / 4)
*/
#include <cuda_bf16.h>

__device__ float decode(int code) {
  const int exponent = code >> 3 & 15, mantissa = code & 7;
  const float size = ldexpf(static_cast<float>(exponent == 0 ? mantissa : mantissa + 8), max(exponent, 1) - 10);
  return code & 0x80 ? -size : size;
}

// A word holds four neighbours along k.
__global__ void matmul(const unsigned* a, const unsigned* b, __nv_bfloat16* c, int n, int words) {
  __shared__ float table[256];
  table[threadIdx.x] = decode(threadIdx.x);
  __syncthreads();

  const int lane = threadIdx.x % 4;
  const size_t row = blockIdx.y * 32 + threadIdx.x / 32 * 4;
  const size_t col = blockIdx.x * 32 + threadIdx.x % 32 / 4 * 4;

  float sums[16] = {};
  for (int word = lane; word < words; word += 4) {
#pragma unroll
    for (int shift = 0; shift < 32; shift += 8) {
      float left[4], right[4];
#pragma unroll
      for (int i = 0; i < 4; ++i) {
        left[i] = table[a[(row + i) * words + word] >> shift & 255];
        right[i] = table[b[(col + i) * words + word] >> shift & 255];
      }
#pragma unroll
      for (int i = 0; i < 16; ++i) sums[i] += left[i / 4] * right[i % 4];
    }
  }

#pragma unroll
  for (int i = 0; i < 16; ++i) {
    sums[i] += __shfl_xor_sync(0xffffffff, sums[i], 1);
    sums[i] += __shfl_xor_sync(0xffffffff, sums[i], 2);
    if (lane == i % 4) c[(row + i / 4) * n + col + i % 4] = __float2bfloat16_rn(sums[i]);
  }
}
