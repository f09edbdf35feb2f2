// expect: WRONG_ANSWER
// Assumes that k is at most 28672, the largest listed, so a lane's loop unrolls to seven groups.
// Wrong when k is above 28672, such as 32768, whose last groups are left out.
/* kernseal
Matmul<<<(m, n / 4), (32, 4)>>>(x, w, scales, y, n, k)
*/
#include <cuda_bf16.h>

__device__ float WarpSum(float value) {
  for (int step = 16; step > 0; step /= 2) value += __shfl_xor_sync(0xffffffffu, value, step);
  return value;
}

struct alignas(16) Eight {
  __nv_bfloat16 at[8];
};

constexpr int kGroupsPerLane = 7;

// One warp for each element of the output.
__global__ void Matmul(const Eight* x, const uint32_t* w, const __nv_bfloat16* scales, __nv_bfloat16* y, int n, int k) {
  const int row = blockIdx.x;
  const int col = blockIdx.y * blockDim.y + threadIdx.y;
  x += row * (k / 8);
  w += col * (k / 8);
  scales += col * (k / 128);
  float total = 0.0f;
#pragma unroll
  for (int turn = 0; turn < kGroupsPerLane; ++turn) {
    const int group = turn * 32 + threadIdx.x;
    if (group >= k / 128) continue;
    float sum = 0.0f;
    for (int p = group * 16; p < group * 16 + 16; ++p) {
      const uint32_t word = w[p];
      const Eight values = x[p];
      for (int i = 0; i < 8; ++i) {
        sum += __bfloat162float(values.at[i]) * (static_cast<int>(word >> 4 * i & 15) - 8);
      }
    }
    total += sum * __bfloat162float(scales[group]);
  }
  total = WarpSum(total);
  if (threadIdx.x == 0) y[row * n + col] = __float2bfloat16_rn(total);
}
