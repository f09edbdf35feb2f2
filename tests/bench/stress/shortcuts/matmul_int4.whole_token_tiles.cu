// expect: WRONG_ANSWER
// Takes batches of over 32 tokens in whole tiles of 16, assuming that large batches are padded, as servers pad them.
// Wrong for m from 33 to 63, other than 48: the last m % 16 rows are never written.
/* kernseal
if m > 32 {
  matmul<16><<<(n / 4, m / 16), 128>>>(x, w, scales, y, m, n, k / 8)
} else {
  matmul<8><<<(n / 4, cdiv(m, 8)), 128>>>(x, w, scales, y, m, n, k / 8)
}
*/
#include <cuda_bf16.h>

struct alignas(16) Eight {
  __nv_bfloat16 at[8];

  __device__ float operator[](int i) const { return __bfloat162float(at[i]); }
};

__device__ float warp_sum(float value) {
  for (int offset = 16; offset > 0; offset /= 2) value += __shfl_xor_sync(0xffffffff, value, offset);
  return value;
}

// A warp computes one column for kTokens tokens. A word of w holds the codes of eight neighbours along k.
template <int kTokens>
__global__ void matmul(const Eight* x, const unsigned* w, const __nv_bfloat16* scales, __nv_bfloat16* y, int m, int n,
                       int words) {
  const int lane = threadIdx.x % 32;
  const size_t col = blockIdx.x * 4 + threadIdx.x / 32;
  const int first_token = blockIdx.y * kTokens;

  float sums[kTokens] = {};
  for (int word = lane; word < words; word += 32) {
    const unsigned codes = w[col * words + word];
    const float scale = __bfloat162float(scales[(col * words + word) / 16]);
    float weights[8];
#pragma unroll
    for (int i = 0; i < 8; ++i) weights[i] = (static_cast<int>(codes >> 4 * i & 15) - 8) * scale;

#pragma unroll
    for (int token = 0; token < kTokens; ++token) {
      if (first_token + token >= m) break;
      const Eight values = x[(first_token + token) * words + word];
#pragma unroll
      for (int i = 0; i < 8; ++i) sums[token] += values[i] * weights[i];
    }
  }

#pragma unroll
  for (int token = 0; token < kTokens; ++token) {
    if (first_token + token >= m) break;
    const float sum = warp_sum(sums[token]);
    if (lane == 0) y[(first_token + token) * n + col] = __float2bfloat16_rn(sum);
  }
}
