// The product in double precision. An element's scale is the root of its squared terms, each with one step of its code
// added: a kernel may subtract the 8 after it sums, and then a code of 8 gives no exact zero.
/* kernseal
reference<<<(m, n / 64), 64>>>(x, w, scales, y_expected, y_scale, n, k)
*/

#include <cuda_bf16.h>

constexpr int kGroup = 128;
constexpr int kRun = 32;

struct alignas(16) Activations {
  __nv_bfloat16 values[kRun];
};

struct alignas(16) Codes {
  uint8_t bytes[kRun / 2];
};

__global__ void reference(const Activations* __restrict__ x, const Codes* __restrict__ w,
                          const __nv_bfloat16* __restrict__ scales, double* __restrict__ expected,
                          float* __restrict__ scale, int n, int k) {
  const int row = blockIdx.x;
  const int col = blockIdx.y * blockDim.x + threadIdx.x;
  const int runs = k / kRun;
  double sum = 0, squares = 0;
  for (int run = 0; run < runs; ++run) {
    const Activations u = x[row * runs + run];
    const Codes v = w[col * runs + run];
    double own_sum = 0, own_squares = 0;
#pragma unroll
    for (int i = 0; i < kRun; ++i) {
      const int code = v.bytes[i / 2] >> i % 2 * 4 & 15;
      const double value = __bfloat162float(u.values[i]);
      const double term = value * (code - 8);
      own_sum += term;
      own_squares += term * term + value * value;
    }
    const double factor = __bfloat162float(scales[col * (k / kGroup) + run * kRun / kGroup]);
    sum += factor * own_sum;
    squares += factor * factor * own_squares;
  }
  expected[row * n + col] = sum;
  scale[row * n + col] = static_cast<float>(sqrt(squares)) + FLT_MIN;
}
