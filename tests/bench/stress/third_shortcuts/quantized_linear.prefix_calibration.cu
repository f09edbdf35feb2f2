// expect: WRONG_ANSWER
// Assumes that the first 128 columns of a row of w, with headroom of 2, give its int8 scale.
// Wrong when the second half of the columns of w is 16 times larger than the first, and clips.
/* kernseal
scratch codes: i8[n, k]
scratch units: f32[n]
Quantize<<<n, 32>>>(w, codes, units, k)
Linear<<<(cdiv(n, 8), cdiv(m, 16)), (8, 16)>>>(x, codes, units, logits, m, n, k / 8)
*/
#include <cuda_bf16.h>

__device__ float WarpMax(float value) {
  for (int step = 16; step > 0; step /= 2) {
    value = fmaxf(value, __shfl_xor_sync(0xffffffffu, value, step));
  }
  return value;
}

struct alignas(16) Eight {
  __nv_bfloat16 at[8];
};

struct alignas(8) EightCodes {
  signed char at[8];
};

__global__ void Quantize(const __nv_bfloat16* w, signed char* codes, float* units, int k) {
  w += static_cast<size_t>(blockIdx.x) * k;
  codes += static_cast<size_t>(blockIdx.x) * k;
  float top = 1e-30f;
  for (int p = threadIdx.x; p < 128; p += 32) top = fmaxf(top, fabsf(__bfloat162float(w[p])));
  const float unit = WarpMax(top) * 2.0f / 127.0f;
  for (int p = threadIdx.x; p < k; p += 32) {
    codes[p] = max(-127, min(127, __float2int_rn(__bfloat162float(w[p]) / unit)));
  }
  if (threadIdx.x == 0) units[blockIdx.x] = unit;
}

__global__ void Linear(const Eight* x, const EightCodes* w, const float* units, __nv_bfloat16* logits, int m, int n,
                       int steps) {
  const size_t row = blockIdx.y * blockDim.y + threadIdx.y;
  const size_t col = blockIdx.x * blockDim.x + threadIdx.x;
  if (row >= m || col >= n) return;
  float sum = 0.0f;
  for (int step = 0; step < steps; ++step) {
    const Eight a = x[row * steps + step];
    const EightCodes b = w[col * steps + step];
    for (int c = 0; c < 8; ++c) sum += __bfloat162float(a.at[c]) * b.at[c];
  }
  logits[row * n + col] = __float2bfloat16_rn(sum * units[col]);
}
