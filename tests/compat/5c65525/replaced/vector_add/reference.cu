// The sum in double precision. Its scale is the root of the two squared terms.
/* kernseal
reference<<<cdiv(n, 1024), 256>>>(a, b, c_expected, c_scale, n)
*/

constexpr int kThreads = 256;
constexpr int kItems = 4;

__global__ void reference(const float* __restrict__ a, const float* __restrict__ b, double* __restrict__ expected,
                          float* __restrict__ scale, int n) {
  const int first = blockIdx.x * kThreads * kItems + threadIdx.x;
  float u[kItems], v[kItems];
#pragma unroll
  for (int j = 0; j < kItems; ++j) {
    const int i = min(first + j * kThreads, n - 1);
    u[j] = a[i];
    v[j] = b[i];
  }
#pragma unroll
  for (int j = 0; j < kItems; ++j) {
    const int i = first + j * kThreads;
    if (i < n) {
      expected[i] = static_cast<double>(u[j]) + v[j];
      scale[i] = sqrtf(u[j] * u[j] + v[j] * v[j] + FLT_MIN);
    }
  }
}
