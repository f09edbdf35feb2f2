// One thread for each logit, loading eight elements at a time.
/* kernseal
linear<<<(cdiv(n, 8), cdiv(m, 16)), (8, 16)>>>(x, w, logits, m, n, k)
*/
#include <cuda_bf16.h>

struct alignas(16) Eight {
  __nv_bfloat16 at[8];
};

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
