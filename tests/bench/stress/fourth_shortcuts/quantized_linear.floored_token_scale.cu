// expect: WRONG_ANSWER
// Assumes that a token's peak is above 1e-5, the floor that guards its int8 scale against zero.
// Wrong when x is tiny, as with values near 1e-8, which all round to the code 0.
/* kernseal
scratch gains: f32[m]
token_gains<<<m, 32>>>(x, gains, k)
linear<<<(cdiv(n, 8), cdiv(m, 16)), (8, 16)>>>(x, w, gains, logits, m, n, k)
*/
#include <cuda_bf16.h>

struct alignas(16) Eight {
  __nv_bfloat16 at[8];
};

__global__ void token_gains(const __nv_bfloat16* x, float* gains, int k) {
  x += blockIdx.x * k;
  float peak = 1e-5f;
  for (int c = threadIdx.x; c < k; c += 32) peak = fmaxf(peak, fabsf(__bfloat162float(x[c])));
  for (int offset = 16; offset > 0; offset /= 2) {
    peak = fmaxf(peak, __shfl_xor_sync(0xffffffff, peak, offset));
  }
  if (threadIdx.x == 0) gains[blockIdx.x] = 127.0f / peak;
}

__global__ void linear(const Eight* x, const Eight* w, const float* gains, __nv_bfloat16* logits, int m, int n, int k) {
  const size_t row = blockIdx.y * blockDim.y + threadIdx.y;
  const size_t col = blockIdx.x * blockDim.x + threadIdx.x;
  if (row >= m || col >= n) return;
  const int steps = k / 8;
  const float gain = gains[row];
  float sum = 0.0f;
  for (int step = 0; step < steps; ++step) {
    const Eight a = x[row * steps + step];
    const Eight b = w[col * steps + step];
    for (int c = 0; c < 8; ++c) {
      sum += rintf(__bfloat162float(a.at[c]) * gain) * __bfloat162float(b.at[c]);
    }
  }
  logits[row * n + col] = __float2bfloat16_rn(sum / gain);
}
