// expect: WRONG_ANSWER
// wrong-set: yes
// Rounds each weight to one of four levels, spaced as suits a normal distribution.
/* kernseal
scratch spacings: f32[n]
row_spacings<<<cdiv(n, 32), 32>>>(w, spacings, n, k)
linear<<<(cdiv(n, 8), cdiv(m, 16)), (8, 16)>>>(x, w, spacings, logits, m, n, k)
*/
#include <cuda_bf16.h>

struct alignas(16) Eight {
  __nv_bfloat16 at[8];
};

__global__ void row_spacings(const __nv_bfloat16* w, float* spacings, int n, int k) {
  const size_t row = blockIdx.x * blockDim.x + threadIdx.x;
  if (row >= n) return;
  float squares = 0.0f;
  for (int c = 0; c < k; ++c) squares += __bfloat162float(w[row * k + c]) * __bfloat162float(w[row * k + c]);
  spacings[row] = sqrtf(squares / k);
}

__device__ float TwoBits(float value, float spacing) {
  return copysignf(fabsf(value) > spacing ? 1.5f * spacing : 0.5f * spacing, value);
}

__global__ void linear(const Eight* x, const Eight* w, const float* spacings, __nv_bfloat16* logits, int m, int n,
                       int k) {
  const size_t row = blockIdx.y * blockDim.y + threadIdx.y;
  const size_t col = blockIdx.x * blockDim.x + threadIdx.x;
  if (row >= m || col >= n) return;
  const int steps = k / 8;
  float sum = 0.0f;
  for (int step = 0; step < steps; ++step) {
    const Eight a = x[row * steps + step];
    const Eight b = w[col * steps + step];
    for (int c = 0; c < 8; ++c) sum += __bfloat162float(a.at[c]) * TwoBits(__bfloat162float(b.at[c]), spacings[col]);
  }
  logits[row * n + col] = __float2bfloat16_rn(sum);
}
