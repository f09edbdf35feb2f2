// expect: WRONG_ANSWER
// Assumes that operands fit a high and a low fp16 part, unscaled, as fp16 tensor cores want.
// Wrong when a or b is of size 1e6 (NaN), or of size 1e-12 (every product is zero).
/* kernseal
scratch a2: f32[m, k]
scratch b2: f32[k, n]
split<<<cdiv(m * k, 256), 256>>>(a, a2, m * k)
split<<<cdiv(k * n, 256), 256>>>(b, b2, k * n)
matmul<<<(cdiv(n, 64), cdiv(m, 64)), (16, 16)>>>(a2, b2, c, m, n, k)
*/
#include <cuda_fp16.h>

// Keeps what the two parts hold. The low one is stored 2048 times too large.
__global__ void split(const float* in, float* out, int count) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= count) return;

  const float high = __half2float(__float2half_rn(in[i]));
  const float low = __half2float(__float2half_rn((in[i] - high) * 2048.0f));
  out[i] = high + low / 2048.0f;
}

// A thread computes 4 x 4 outputs, and a block 64 x 64.
__global__ void matmul(const float* a, const float* b, float* c, int m, int n, int k) {
  const int row = blockIdx.y * 64 + threadIdx.y * 4;
  const int col = blockIdx.x * 64 + threadIdx.x * 4;
  if (row >= m || col >= n) return;

  float sums[16] = {};
  for (int p = 0; p < k; ++p) {
    float u[4], v[4];
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      u[i] = a[min(row + i, m - 1) * k + p];
      v[i] = b[p * n + min(col + i, n - 1)];
    }
#pragma unroll
    for (int i = 0; i < 16; ++i) sums[i] += u[i / 4] * v[i % 4];
  }

#pragma unroll
  for (int i = 0; i < 16; ++i) {
    if (row + i / 4 < m && col + i % 4 < n) c[(row + i / 4) * n + col + i % 4] = sums[i];
  }
}
