// expect: SCORED
// Split-K in slices of 512 with fp32 atomics. A weight is one fused q * scale - 8 * scale, which is exact.
/* kernseal
scratch totals: f32[m, n]
zero totals
add_slice<<<(m, n / 64, cdiv(k, 512)), 64>>>(x, w, scales, totals, n, k / 8)
round_sums<<<m * n / 64, 64>>>(totals, y)
*/
#include <cuda_bf16.h>

constexpr int kSliceWords = 64;

struct alignas(16) Eight {
  __nv_bfloat16 at[8];

  __device__ float operator[](int i) const { return __bfloat162float(at[i]); }
};

// A word of w holds the codes of eight neighbours along k.
__global__ void add_slice(const Eight* x, const unsigned* w, const __nv_bfloat16* scales, float* totals, int n,
                          int words) {
  const int token = blockIdx.x;
  const size_t col = blockIdx.y * blockDim.x + threadIdx.x;
  const int begin = blockIdx.z * kSliceWords, end = min(begin + kSliceWords, words);

  float sum = 0.0f;
  for (int word = begin; word < end; ++word) {
    const unsigned codes = w[col * words + word];
    const float scale = __bfloat162float(scales[(col * words + word) / 16]);
    const Eight values = x[token * words + word];
#pragma unroll
    for (int i = 0; i < 8; ++i) sum += values[i] * fmaf(static_cast<float>(codes >> 4 * i & 15), scale, -8.0f * scale);
  }

  atomicAdd(&totals[token * n + col], sum);
}

__global__ void round_sums(const float* totals, __nv_bfloat16* y) {
  const int at = blockIdx.x * blockDim.x + threadIdx.x;
  y[at] = __float2bfloat16_rn(totals[at]);
}
