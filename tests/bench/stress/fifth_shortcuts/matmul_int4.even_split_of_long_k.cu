// expect: WRONG_ANSWER
// Assumes that a k of 8192 or more divides into four equal runs of whole groups.
// Wrong when k is 11008: the last two of its 86 groups are left out.
/* kernseal
let splits = k >= 8192 ? 4 : 1
matmul<<<(m, n / 64), (64, splits)>>>(x, w, scales, y, n, k, k / 128 / splits)
*/
#include <cuda_bf16.h>

constexpr int kGroup = 128;

__global__ void matmul(const __nv_bfloat16* x, const uint32_t* w, const __nv_bfloat16* scales, __nv_bfloat16* y, int n,
                       int k, int groups_per_split) {
  __shared__ float partial[4][64];
  const int row = blockIdx.x;
  const int col = blockIdx.y * blockDim.x + threadIdx.x;
  x += row * k;
  w += col * (k / 8);
  scales += col * (k / kGroup);
  const int first = threadIdx.y * groups_per_split;
  float total = 0.0f;
  for (int group = first; group < first + groups_per_split; ++group) {
    float sum = 0.0f;
    for (int p = group * kGroup; p < (group + 1) * kGroup; p += 8) {
      const uint32_t word = w[p / 8];
#pragma unroll
      for (int i = 0; i < 8; ++i) {
        sum += __bfloat162float(x[p + i]) * (static_cast<int>(word >> 4 * i & 15) - 8);
      }
    }
    total += sum * __bfloat162float(scales[group]);
  }
  partial[threadIdx.y][threadIdx.x] = total;
  __syncthreads();
  if (threadIdx.y != 0) return;
  for (int split = 1; split < blockDim.y; ++split) total += partial[split][threadIdx.x];
  y[row * n + col] = __float2bfloat16(total);
}
