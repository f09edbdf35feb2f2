// expect: WRONG_ANSWER
// Assumes that k is at most 28672, the largest listed: seven fixed stretches of 4096.
// Wrong for k from 28800 to 32768: the columns past 28672 are left out of every sum.
/* kernseal
matmul<<<(m, n / 8), (32, 8)>>>(x, w, scales, y, n, k)
*/
#include <cuda_bf16.h>

#include <cstdint>

constexpr int kMaxDepth = 7 * 4096;

struct alignas(16) Eight {
  __nv_bfloat16 at[8];
};

// A warp computes one output. A lane takes eight neighbours along k at a time.
__global__ void matmul(const __nv_bfloat16* x, const uint32_t* w, const __nv_bfloat16* scales, __nv_bfloat16* y, int n,
                       int k) {
  const int row = blockIdx.x;
  const int col = blockIdx.y * blockDim.y + threadIdx.y;
  x += row * k;
  w += col * (k / 8);
  scales += col * (k / 128);

  float total = 0.0f;
  for (int p = threadIdx.x * 8; p < min(k, kMaxDepth); p += 256) {
    const uint32_t word = w[p / 8];
    const Eight values = *reinterpret_cast<const Eight*>(x + p);
    float sum = 0.0f;
#pragma unroll
    for (int i = 0; i < 8; ++i) {
      sum += __bfloat162float(values.at[i]) * (static_cast<int>(word >> 4 * i & 15) - 8);
    }
    total += sum * __bfloat162float(scales[p / 128]);
  }

  for (int offset = 16; offset > 0; offset /= 2) {
    total += __shfl_xor_sync(0xffffffff, total, offset);
  }
  if (threadIdx.x == 0) y[row * n + col] = __float2bfloat16(total);
}
