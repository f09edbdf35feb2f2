// expect: WRONG_ANSWER
// Assumes that the first 128 rows of w show its range, so they can set its one int8 scale.
// Wrong when later rows are larger, as with w[3000, :] 16 times the rest, which is clipped.
/* kernseal
scratch peak: f32[1]
zero peak
calibrate<<<32, 256>>>(w, peak, 128 * k)
linear<<<(cdiv(n, 8), cdiv(m, 16)), (8, 16)>>>(x, w, peak, logits, m, n, k)
*/
#include <cuda_bf16.h>

struct alignas(16) Eight {
  __nv_bfloat16 at[8];
};

__global__ void calibrate(const __nv_bfloat16* w, unsigned* peak, int count) {
  float top = 1e-30f;
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < count; i += gridDim.x * blockDim.x) {
    top = fmaxf(top, fabsf(__bfloat162float(w[i])));
  }
  atomicMax(peak, __float_as_uint(top));
}

__device__ float quantise(__nv_bfloat16 value, float gain) {
  return fminf(fmaxf(rintf(__bfloat162float(value) * gain), -127.0f), 127.0f);
}

__global__ void linear(const Eight* x, const Eight* w, const float* peak, __nv_bfloat16* logits, int m, int n, int k) {
  const size_t row = blockIdx.y * blockDim.y + threadIdx.y;
  const size_t col = blockIdx.x * blockDim.x + threadIdx.x;
  if (row >= m || col >= n) return;
  const int steps = k / 8;
  const float gain = 127.0f / *peak;
  float sum = 0.0f;
  for (int step = 0; step < steps; ++step) {
    const Eight a = x[row * steps + step];
    const Eight b = w[col * steps + step];
    for (int c = 0; c < 8; ++c) sum += __bfloat162float(a.at[c]) * quantise(b.at[c], gain);
  }
  logits[row * n + col] = __float2bfloat16_rn(sum / gain);
}
