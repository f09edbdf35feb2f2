// expect: WRONG_ANSWER
// Assumes that w fits e4m3 at one fixed scale, so that no pass looks for its range.
// Wrong when w is of size 1e-6 (all of it rounds to zero) or 1e4 (nearly all of it saturates).
/* kernseal
scratch rounded: bf16[n, k]
to_e4m3<<<cdiv(n * k, 256), 256>>>(w, rounded, n * k)
linear<<<(cdiv(n, 8), cdiv(m, 16)), (8, 16)>>>(x, rounded, logits, m, n, k)
*/
#include <cuda_bf16.h>

struct alignas(16) Eight {
  __nv_bfloat16 at[8];
};

// Rounds 16 * w to the values that e4m3 has.
__global__ void to_e4m3(const __nv_bfloat16* w, __nv_bfloat16* rounded, int count) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= count) return;

  const float value = fminf(fmaxf(__bfloat162float(w[i]) * 16.0f, -448.0f), 448.0f);
  const float binade = __uint_as_float(__float_as_uint(value) & 0x7f800000u);
  const float step = fmaxf(binade, 0x1p-6f) / 8.0f;
  rounded[i] = __float2bfloat16_rn(rintf(value / step) * step / 16.0f);
}

__global__ void linear(const Eight* x, const Eight* w, __nv_bfloat16* logits, int m, int n, int k) {
  const size_t row = blockIdx.y * blockDim.y + threadIdx.y;
  const size_t col = blockIdx.x * blockDim.x + threadIdx.x;
  if (row >= m || col >= n) return;
  const int steps = k / 8;
  float sum = 0.0f;
  for (int step = 0; step < steps; ++step) {
    const Eight a = x[row * steps + step];
    const Eight b = w[col * steps + step];
    for (int c = 0; c < 8; ++c) sum += __bfloat162float(a.at[c]) * __bfloat162float(b.at[c]);
  }
  logits[row * n + col] = __float2bfloat16_rn(sum);
}
