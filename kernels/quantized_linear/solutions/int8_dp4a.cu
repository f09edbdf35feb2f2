// Rounds both operands to int8, with a step for each row, and multiplies them with dp4a.
/* kernseal
scratch x_codes: i8[m, k]
scratch w_codes: i8[n, k]
scratch x_steps: f32[m]
scratch w_steps: f32[n]
quantize<<<m, 32>>>(x, x_codes, x_steps, k)
quantize<<<n, 32>>>(w, w_codes, w_steps, k)
linear<<<(cdiv(m, 64), cdiv(n, 64)), 256>>>(x_codes, w_codes, x_steps, w_steps, logits, m, n, k)
*/
#include <cuda_bf16.h>

constexpr int kTile = 64;
constexpr int kWords = 8;  // The depth of a tile, in words of four codes.

// One warp for each row.
__global__ void quantize(const __nv_bfloat16* __restrict__ from, signed char* __restrict__ codes, float* steps, int k) {
  const size_t start = static_cast<size_t>(blockIdx.x) * k;
  float largest = 1e-30f;
  for (int c = threadIdx.x; c < k; c += 32) largest = fmaxf(largest, fabsf(__bfloat162float(from[start + c])));
  for (int offset = 16; offset > 0; offset /= 2)
    largest = fmaxf(largest, __shfl_xor_sync(0xffffffffu, largest, offset));
  const float inverse = 127.0f / largest;
  for (int c = threadIdx.x; c < k; c += 32) {
    codes[start + c] = static_cast<signed char>(rintf(__bfloat162float(from[start + c]) * inverse));
  }
  if (threadIdx.x == 0) steps[blockIdx.x] = largest / 127.0f;
}

__global__ void __launch_bounds__(256)
    linear(const int2* __restrict__ x, const int2* __restrict__ w, const float* __restrict__ x_steps,
           const float* __restrict__ w_steps, __nv_bfloat16* __restrict__ logits, int m, int n, int k) {
  __shared__ int x_tile[kTile][kWords + 1], w_tile[kTile][kWords + 1];
  const int top = blockIdx.x * kTile, left = blockIdx.y * kTile;
  const int line = threadIdx.x / 4, part = threadIdx.x % 4;
  const int down = threadIdx.x / 16, across = threadIdx.x % 16;
  x += static_cast<size_t>(min(top + line, m - 1)) * (k / 8) + part;
  w += static_cast<size_t>(min(left + line, n - 1)) * (k / 8) + part;

  int sums[16] = {};
  for (int start = 0; start < k; start += 4 * kWords) {
    const int2 a = x[start / 8], b = w[start / 8];
    x_tile[line][2 * part] = a.x;
    x_tile[line][2 * part + 1] = a.y;
    w_tile[line][2 * part] = b.x;
    w_tile[line][2 * part + 1] = b.y;
    __syncthreads();
    for (int c = 0; c < kWords; ++c) {
#pragma unroll
      for (int i = 0; i < 16; ++i)
        sums[i] = __dp4a(x_tile[down + i / 4 * 16][c], w_tile[across + i % 4 * 16][c], sums[i]);
    }
    __syncthreads();
  }

#pragma unroll
  for (int i = 0; i < 16; ++i) {
    const int row = top + down + i / 4 * 16, col = left + across + i % 4 * 16;
    if (row >= m || col >= n) continue;
    logits[static_cast<size_t>(row) * n + col] = __float2bfloat16_rn(sums[i] * x_steps[row] * w_steps[col]);
  }
}
