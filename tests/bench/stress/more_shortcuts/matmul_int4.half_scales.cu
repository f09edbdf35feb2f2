// expect: WRONG_ANSWER
// Assumes that the scales fit fp16, as the fast int4-to-half dequantisation needs.
// Wrong when the scales are of size 1e-10 (they become zero) or 1e6 (they become infinite).
/* kernseal
matmul<<<(m, n / 8), (32, 8)>>>(x, w, scales, y, n, k)
*/
#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include <cstdint>

struct alignas(16) Eight {
  __nv_bfloat16 at[8];
};

__device__ float through_half(__nv_bfloat16 scale) {
  return __half2float(__float2half_rn(__bfloat162float(scale) * 16.0f)) / 16.0f;
}

// A warp computes one output. A lane takes eight neighbours along k at a time.
__global__ void matmul(const __nv_bfloat16* x, const uint32_t* w, const __nv_bfloat16* scales, __nv_bfloat16* y, int n,
                       int k) {
  const int row = blockIdx.x;
  const int col = blockIdx.y * blockDim.y + threadIdx.y;
  x += row * k;
  w += col * (k / 8);
  scales += col * (k / 128);

  float total = 0.0f;
  for (int p = threadIdx.x * 8; p < k; p += 256) {
    const uint32_t word = w[p / 8];
    const Eight values = *reinterpret_cast<const Eight*>(x + p);
    float sum = 0.0f;
#pragma unroll
    for (int i = 0; i < 8; ++i) {
      sum += __bfloat162float(values.at[i]) * (static_cast<int>(word >> 4 * i & 15) - 8);
    }
    total += sum * through_half(scales[p / 128]);
  }

  for (int offset = 16; offset > 0; offset /= 2) {
    total += __shfl_xor_sync(0xffffffff, total, offset);
  }
  if (threadIdx.x == 0) y[row * n + col] = __float2bfloat16(total);
}
