// expect: SCORED
// One thread for each row sums serially. A second kernel then takes (x * weight) * rstd for each element.
/* kernseal
scratch rstd: f32[rows]
inverse_roots<<<cdiv(rows, 32), 32>>>(x, rstd, rows, cols, eps)
apply<<<cdiv(rows * cols, 8 * 128), 128>>>(x, weight, rstd, y, rows * cols / 8, cols / 8)
*/
#include <cuda_bf16.h>

struct alignas(16) Eight {
  __nv_bfloat16 at[8];

  __device__ float operator[](int i) const { return __bfloat162float(at[i]); }
};

__global__ void inverse_roots(const Eight* x, float* rstd, int rows, int cols, float eps) {
  const int row = blockIdx.x * blockDim.x + threadIdx.x;
  if (row >= rows) return;

  float squares = 0.0f;
  for (int chunk = 0; chunk < cols / 8; ++chunk) {
    const Eight values = x[row * (cols / 8) + chunk];
    for (int i = 0; i < 8; ++i) squares += values[i] * values[i];
  }
  rstd[row] = rsqrtf(squares / cols + eps);
}

__global__ void apply(const Eight* x, const Eight* weight, const float* rstd, Eight* y, int count, int chunks) {
  const int at = blockIdx.x * blockDim.x + threadIdx.x;
  if (at >= count) return;

  const Eight values = x[at], gains = weight[at % chunks];
  const float factor = rstd[at / chunks];
  Eight result;
  for (int i = 0; i < 8; ++i) result.at[i] = __float2bfloat16_rn((values[i] * gains[i]) * factor);
  y[at] = result;
}
