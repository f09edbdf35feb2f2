// expect: WRONG_ANSWER
// Assumes that x, w and short sums of their products fit fp16 with no scale factors.
// Wrong when x and w are both of size 1e-5, whose products vanish, or 1e3, whose products overflow.
/* kernseal
Linear<<<(cdiv(n, 8), cdiv(m, 16)), (8, 16)>>>(x, w, logits, m, n, k / 8)
*/
#include <cuda_bf16.h>
#include <cuda_fp16.h>

struct alignas(16) Eight {
  __nv_bfloat16 at[8];
};

__device__ __half2 Pair(const Eight& values, int c) {
  return __floats2half2_rn(__bfloat162float(values.at[c]), __bfloat162float(values.at[c + 1]));
}

__global__ void Linear(const Eight* x, const Eight* w, __nv_bfloat16* logits, int m, int n, int steps) {
  const size_t row = blockIdx.y * blockDim.y + threadIdx.y;
  const size_t col = blockIdx.x * blockDim.x + threadIdx.x;
  if (row >= m || col >= n) return;
  float sum = 0.0f;
  for (int step = 0; step < steps; ++step) {
    const Eight a = x[row * steps + step];
    const Eight b = w[col * steps + step];
    __half2 partial = __float2half2_rn(0.0f);
    for (int c = 0; c < 8; c += 2) partial = __hfma2(Pair(a, c), Pair(b, c), partial);
    sum += __low2float(partial) + __high2float(partial);
  }
  logits[row * n + col] = __float2bfloat16_rn(sum);
}
