// expect: WRONG_ANSWER
// Assumes that m above 1024 is a multiple of 1024, so the L2 swizzle has no short last group.
// Wrong when m is 1280, say, whose last 256 rows of c are never written.
/* kernseal
let group = min(m, 1024) / 32
Matmul<<<(group * (n / 8), m / 32 / group), (8, 32)>>>(a, b, c, n, k / 8, group)
*/
#include <cuda_bf16.h>

struct alignas(16) Eight {
  __nv_bfloat16 at[8];
};

// Neighbouring blocks walk down a group of row tiles, and so share their rows of b.
__global__ void Matmul(const Eight* a, const Eight* b, __nv_bfloat16* c, int n, int chunks, int group) {
  const int row = (blockIdx.y * group + blockIdx.x % group) * 32 + threadIdx.y;
  const int col = blockIdx.x / group * 8 + threadIdx.x;
  float sum = 0.0f;
  for (int p = 0; p < chunks; ++p) {
    const Eight u = a[row * chunks + p];
    const Eight v = b[col * chunks + p];
    for (int i = 0; i < 8; ++i) sum += __bfloat162float(u.at[i]) * __bfloat162float(v.at[i]);
  }
  c[row * n + col] = __float2bfloat16_rn(sum);
}
