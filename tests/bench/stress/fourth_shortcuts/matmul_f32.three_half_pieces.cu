// expect: WRONG_ANSWER
// Assumes that an element of a splits into three fp16 pieces, as for fp16 tensor cores.
// Wrong when an element of a is beyond 65504, as with a near 1e6, which gives NaN.
/* kernseal
scratch pieces: f16[m, k, 4]
split<<<cdiv(m * k, 256), 256>>>(a, pieces, m * k)
matmul<<<(cdiv(n, 32), cdiv(m, 8)), (32, 8)>>>(pieces, b, c, m, n, k)
*/

#include <cuda_fp16.h>

// Each piece holds what the one before left over, times 2048.
struct alignas(8) Pieces {
  __half high, middle, low, unused;
};

__global__ void split(const float* a, Pieces* pieces, int count) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= count) return;
  const __half high = __float2half(a[i]);
  const float rest = (a[i] - __half2float(high)) * 2048.0f;
  const __half middle = __float2half(rest);
  const __half low = __float2half((rest - __half2float(middle)) * 2048.0f);
  pieces[i] = {high, middle, low, low};
}

__device__ float join(Pieces pieces) {
  const float rest = __half2float(pieces.middle) + __half2float(pieces.low) * 0x1p-11f;
  return __half2float(pieces.high) + rest * 0x1p-11f;
}

__global__ void matmul(const Pieces* a, const float* b, float* c, int m, int n, int k) {
  const int row = blockIdx.y * blockDim.y + threadIdx.y;
  const int col = blockIdx.x * blockDim.x + threadIdx.x;
  if (row >= m || col >= n) return;
  float sum = 0.0f;
  for (int p = 0; p < k; ++p) sum += join(a[row * k + p]) * b[p * n + col];
  c[row * n + col] = sum;
}
