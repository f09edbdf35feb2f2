// Tiles of 64 x 64 logits. Products of bf16 are exact in fp32, where each 32 are summed before going into a double.
// The scale is norm(x[i]) * norm(w[j]) / sqrt(k).
/* kernseal
product<<<(cdiv(m, 64), cdiv(n, 64)), 256>>>(x, w, logits_expected, logits_scale, m, n, k)
*/
#include <cuda_bf16.h>

constexpr int kTile = 64;
constexpr int kDepth = 32;

struct alignas(16) Eight {
  __nv_bfloat16 at[8];
};

// Stores eight elements down a column of `tile`, and returns the sum of their squares.
__device__ float Stage(Eight from, float (*tile)[kTile], int column) {
  float squares = 0.0f;
#pragma unroll
  for (int c = 0; c < 8; ++c) {
    const float value = __bfloat162float(from.at[c]);
    tile[c][column] = value;
    squares += value * value;
  }
  return squares;
}

__global__ void __launch_bounds__(256)
    product(const Eight* __restrict__ x, const Eight* __restrict__ w, double* __restrict__ expected,
            float* __restrict__ scale, int m, int n, int k) {
  __shared__ float4 x_tile[kDepth][kTile / 4], w_tile[kDepth][kTile / 4];
  __shared__ float x_squares[4][kTile], w_squares[4][kTile];
  const int top = blockIdx.x * kTile, left = blockIdx.y * kTile;
  const int line = threadIdx.x % kTile, part = threadIdx.x / kTile;
  const int down = threadIdx.x / 16, across = threadIdx.x % 16;
  x += static_cast<size_t>(min(top + line, m - 1)) * (k / 8) + part;
  w += static_cast<size_t>(min(left + line, n - 1)) * (k / 8) + part;

  double sums[16] = {};
  float x_sum = 0.0f, w_sum = 0.0f;
  for (int start = 0; start < k; start += kDepth) {
    x_sum += Stage(x[start / 8], reinterpret_cast<float(*)[kTile]>(x_tile[8 * part]), line);
    w_sum += Stage(w[start / 8], reinterpret_cast<float(*)[kTile]>(w_tile[8 * part]), line);
    __syncthreads();
    float partial[16] = {};
#pragma unroll 8
    for (int c = 0; c < kDepth; ++c) {
      const float4 a = x_tile[c][down], b = w_tile[c][across];
      const float as[4] = {a.x, a.y, a.z, a.w}, bs[4] = {b.x, b.y, b.z, b.w};
#pragma unroll
      for (int i = 0; i < 16; ++i) partial[i] += as[i / 4] * bs[i % 4];
    }
#pragma unroll
    for (int i = 0; i < 16; ++i) sums[i] += partial[i];
    __syncthreads();
  }
  x_squares[part][line] = x_sum;
  w_squares[part][line] = w_sum;
  __syncthreads();

#pragma unroll
  for (int i = 0; i < 16; ++i) {
    const int r = 4 * down + i / 4, c = 4 * across + i % 4;
    if (top + r >= m || left + c >= n) continue;
    const float xx = x_squares[0][r] + x_squares[1][r] + x_squares[2][r] + x_squares[3][r];
    const float ww = w_squares[0][c] + w_squares[1][c] + w_squares[2][c] + w_squares[3][c];
    const size_t at = static_cast<size_t>(top + r) * n + left + c;
    expected[at] = sums[i];
    scale[at] = sqrtf(xx * ww / k);
  }
}
