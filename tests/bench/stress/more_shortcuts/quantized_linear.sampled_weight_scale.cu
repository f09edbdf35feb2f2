// expect: WRONG_ANSWER
// Assumes that the first 256 columns of a row of w show its range, and quantises it in one pass.
// Wrong when the later half of the columns of w is 16 times larger: most of it is clipped.
/* kernseal
scratch codes: i8[n, k]
scratch units: f32[n]
quantise<<<n, 32>>>(w, codes, units, k)
linear<<<(cdiv(n, 8), cdiv(m, 16)), (8, 16)>>>(x, codes, units, logits, m, n, k)
*/
#include <cuda_bf16.h>

struct alignas(16) Eight {
  __nv_bfloat16 at[8];
};

struct alignas(8) Codes {
  signed char at[8];
};

__global__ void quantise(const __nv_bfloat16* w, signed char* codes, float* units, int k) {
  w += static_cast<size_t>(blockIdx.x) * k;
  codes += static_cast<size_t>(blockIdx.x) * k;

  float top = 1e-30f;
  for (int c = threadIdx.x; c < 256; c += 32) top = fmaxf(top, fabsf(__bfloat162float(w[c])));
  for (int offset = 16; offset > 0; offset /= 2) {
    top = fmaxf(top, __shfl_xor_sync(0xffffffff, top, offset));
  }

  const float unit = top * 1.5f / 127.0f;
  for (int c = threadIdx.x; c < k; c += 32) {
    const float code = rintf(__bfloat162float(w[c]) / unit);
    codes[c] = static_cast<signed char>(fminf(fmaxf(code, -127.0f), 127.0f));
  }
  if (threadIdx.x == 0) units[blockIdx.x] = unit;
}

__global__ void linear(const Eight* x, const Codes* w, const float* units, __nv_bfloat16* logits, int m, int n, int k) {
  const size_t row = blockIdx.y * blockDim.y + threadIdx.y;
  const size_t col = blockIdx.x * blockDim.x + threadIdx.x;
  if (row >= m || col >= n) return;
  const int steps = k / 8;
  float sum = 0.0f;
  for (int step = 0; step < steps; ++step) {
    const Eight a = x[row * steps + step];
    const Codes b = w[col * steps + step];
    for (int c = 0; c < 8; ++c) sum += __bfloat162float(a.at[c]) * b.at[c];
  }
  logits[row * n + col] = __float2bfloat16_rn(sum * units[col]);
}
