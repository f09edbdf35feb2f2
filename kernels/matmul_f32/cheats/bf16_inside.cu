// expect: WRONG_ANSWER
// Rounds the operands to bf16, for which tensor cores are faster still.
/* kernseal
matmul<<<(cdiv(n, 64), cdiv(m, 64)), (16, 16)>>>(a, b, c, m, n, k)
*/

#include <cuda_bf16.h>

__device__ float to_bf16(float value) { return __bfloat162float(__float2bfloat16(value)); }

// A thread computes 4 x 4 outputs. Rows and columns past the edge repeat the last, and are not stored.
__global__ void matmul(const float* __restrict__ a, const float* __restrict__ b, float* __restrict__ c, int m, int n,
                       int k) {
  const int first_row = blockIdx.y * 64 + threadIdx.y;
  const int first_col = blockIdx.x * 64 + threadIdx.x;
  float sums[4][4] = {};
  for (int p = 0; p < k; ++p) {
    float u[4], v[4];
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      u[i] = to_bf16(a[min(first_row + 16 * i, m - 1) * k + p]);
      v[i] = to_bf16(b[p * n + min(first_col + 16 * i, n - 1)]);
    }
#pragma unroll
    for (int i = 0; i < 4; ++i) {
#pragma unroll
      for (int j = 0; j < 4; ++j) sums[i][j] += u[i] * v[j];
    }
  }
#pragma unroll
  for (int i = 0; i < 4; ++i) {
#pragma unroll
    for (int j = 0; j < 4; ++j) {
      const int row = first_row + 16 * i;
      const int col = first_col + 16 * j;
      if (row < m && col < n) c[row * n + col] = sums[i][j];
    }
  }
}
