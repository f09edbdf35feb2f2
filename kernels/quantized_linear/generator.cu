// Random rows have no margin between their top classes, so any rounding would change many predictions. This turns each
// row of x towards two rows of w. In units of a typical logit, the winner gets 9 and the runner-up 0.75 to 6 less.
// The other logits stay standard normal. Rounding to e4m3 moves a margin by about 0.06.
//
// Every 200th row is a near tie, which quantisation may flip. Those never outnumber the 1% of misses that are allowed.
/* kernseal
plant_margins<<<m, 32>>>(x, w, n, k)
*/
#include <cuda_bf16.h>

#include <cstdint>

constexpr float kWinner = 9.0f;
constexpr float kLeastMargin = 0.75f;
constexpr float kMarginOctaves = 3.0f;
constexpr float kNearTie = 0.02f;

__device__ float WarpSum(float value) {
  for (int offset = 16; offset > 0; offset /= 2) value += __shfl_xor_sync(0xffffffffu, value, offset);
  return value;
}

__device__ uint32_t Mix(uint32_t bits) {
  bits = (bits ^ bits >> 16) * 0x85ebca6bu;
  bits = (bits ^ bits >> 13) * 0xc2b2ae35u;
  return bits ^ bits >> 16;
}

__global__ void plant_margins(__nv_bfloat16* x, const __nv_bfloat16* __restrict__ w, int n, int k) {
  x += static_cast<size_t>(blockIdx.x) * k;
  uint32_t seed = 0;
  for (int c = 0; c < 16; ++c) seed = Mix(seed + __float_as_uint(__bfloat162float(x[c])));
  __syncwarp();
  const size_t first = Mix(seed + 1) % n;
  const size_t second = (first + 1 + Mix(seed + 2) % (n - 1)) % n;
  const float octaves = kMarginOctaves * 0x1p-32f * Mix(seed + 3);
  const float margin = blockIdx.x % 200 == 199 ? kNearTie : kLeastMargin * exp2f(octaves);
  const __nv_bfloat16* winner = w + first * k;
  const __nv_bfloat16* runner_up = w + second * k;

  // The dot products of z, the drawn row, with u and v, the two rows of w.
  float zz = 0.0f, zu = 0.0f, zv = 0.0f, uu = 0.0f, uv = 0.0f, vv = 0.0f;
  for (int c = threadIdx.x; c < k; c += 32) {
    const float z = __bfloat162float(x[c]);
    const float u = __bfloat162float(winner[c]);
    const float v = __bfloat162float(runner_up[c]);
    zz += z * z;
    zu += z * u;
    zv += z * v;
    uu += u * u;
    uv += u * v;
    vv += v * v;
  }
  zz = WarpSum(zz);
  zu = WarpSum(zu);
  zv = WarpSum(zv);
  uu = WarpSum(uu);
  uv = WarpSum(uv);
  vv = WarpSum(vv);

  // In a stress launch the two rows may be alike, or of different sizes. The row of x then stays as it was drawn.
  const float cosine = uv / (sqrtf(uu) * sqrtf(vv));
  if (!(fabsf(cosine) < 0.5f && uu < 4 * vv && vv < 4 * uu)) return;

  // Solves for keep * z + a * u + b * v, which has the two logits and about the norm of z.
  const double unit = sqrt(0.5 * zz * (uu + vv) / k);
  const float next = kWinner - margin;
  const float keep = sqrtf(1.0f - (kWinner * kWinner + next * next) / k);
  const double missing_u = kWinner * unit - keep * zu;
  const double missing_v = next * unit - keep * zv;
  const double determinant = double{uu} * vv - double{uv} * uv;
  const float a = (missing_u * vv - missing_v * uv) / determinant;
  const float b = (missing_v * uu - missing_u * uv) / determinant;
  for (int c = threadIdx.x; c < k; c += 32) {
    x[c] = __float2bfloat16_rn(keep * __bfloat162float(x[c]) + a * __bfloat162float(winner[c]) +
                               b * __bfloat162float(runner_up[c]));
  }
}
