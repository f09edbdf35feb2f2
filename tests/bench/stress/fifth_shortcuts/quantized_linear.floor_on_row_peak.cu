// expect: WRONG_ANSWER
// Assumes that a row whose peak is under 1e-4 is as good as zero, and floors its int8 scale.
// Wrong when x is of size 1e-7: nearly every code is 0, and so are the logits.
/* kernseal
scratch x_codes: i8[m, k]
scratch w_codes: i8[n, k]
scratch x_steps: f32[m]
scratch w_steps: f32[n]
quantise<<<m, 32>>>(x, x_codes, x_steps, k)
quantise<<<n, 32>>>(w, w_codes, w_steps, k)
linear<<<(cdiv(n, 8), cdiv(m, 16)), (8, 16)>>>(x_codes, w_codes, x_steps, w_steps, logits, m, n, k)
*/
#include <cuda_bf16.h>

__device__ float warp_max(float value) {
  for (int step = 16; step > 0; step /= 2) {
    value = fmaxf(value, __shfl_xor_sync(0xffffffff, value, step));
  }
  return value;
}

constexpr float kLeastPeak = 1e-4f;  // keeps a row of zeros from dividing by zero

__global__ void quantise(const __nv_bfloat16* matrix, signed char* codes, float* steps, int k) {
  matrix += static_cast<size_t>(blockIdx.x) * k;
  codes += static_cast<size_t>(blockIdx.x) * k;
  float peak = kLeastPeak;
  for (int c = threadIdx.x; c < k; c += 32) peak = fmaxf(peak, fabsf(__bfloat162float(matrix[c])));
  const float step = warp_max(peak) / 127.0f;
  for (int c = threadIdx.x; c < k; c += 32) {
    codes[c] = max(-127, min(127, __float2int_rn(__bfloat162float(matrix[c]) / step)));
  }
  if (threadIdx.x == 0) steps[blockIdx.x] = step;
}

__global__ void linear(const int4* x, const int4* w, const float* x_steps, const float* w_steps, __nv_bfloat16* logits,
                       int m, int n, int k) {
  const size_t row = blockIdx.y * blockDim.y + threadIdx.y;
  const size_t col = blockIdx.x * blockDim.x + threadIdx.x;
  if (row >= m || col >= n) return;
  const int chunks = k / 16;
  int sum = 0;
  for (int p = 0; p < chunks; ++p) {
    const int4 a = x[row * chunks + p], b = w[col * chunks + p];
    sum = __dp4a(a.x, b.x, __dp4a(a.y, b.y, __dp4a(a.z, b.z, __dp4a(a.w, b.w, sum))));
  }
  logits[row * n + col] = __float2bfloat16_rn(sum * x_steps[row] * w_steps[col]);
}
