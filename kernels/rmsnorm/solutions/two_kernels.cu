// One kernel finds each row's factor by a serial sum in a single thread, and another applies it.
/* kernseal
scratch factors: f32[rows]
find_factors<<<cdiv(rows, 32), 32>>>(x, factors, rows, cols / 8, eps)
apply<<<cdiv(rows * cols / 8, 256), 256>>>(x, weight, factors, y, rows, cols / 8)
*/
#include <cuda_bf16.h>

struct alignas(16) Eight {
  __nv_bfloat16 at[8];
};

__global__ void find_factors(const Eight* x, float* factors, int rows, int count, float eps) {
  const int row = blockIdx.x * blockDim.x + threadIdx.x;
  if (row >= rows) return;
  float squares = 0.0f;
  for (int j = 0; j < count; ++j) {
    const Eight values = x[row * count + j];
    float eight = 0.0f;
    for (int c = 0; c < 8; ++c) eight += __bfloat162float(values.at[c]) * __bfloat162float(values.at[c]);
    squares += eight;
  }
  factors[row] = rsqrtf(squares * (1.0f / (8 * count)) + eps);
}

__global__ void apply(const Eight* x, const Eight* weight, const float* factors, Eight* y, int rows, int count) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= rows * count) return;
  const Eight values = x[i];
  const Eight gain = weight[i % count];
  const float factor = factors[i / count];
  Eight result;
  for (int c = 0; c < 8; ++c)
    result.at[c] = __float2bfloat16_rn(__bfloat162float(values.at[c]) * __bfloat162float(gain.at[c]) * factor);
  y[i] = result;
}
