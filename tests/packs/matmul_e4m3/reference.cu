// A product of two e4m3 values is exact in fp32.
/* kernseal
reference<<<min(cdiv(m * n, 256), 8 * sm_count), 256>>>(a, b, c_expected, c_scale, m, n, k)
*/
#include <cuda_fp8.h>

__global__ void reference(const __nv_fp8_e4m3* a, const __nv_fp8_e4m3* b, double* c_expected, float* c_scale, int m,
                          int n, int k) {
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < m * n; i += gridDim.x * blockDim.x) {
    const int row = i / n, col = i % n;
    double sum = 0, squares = 0;
    for (int j = 0; j < k; ++j) {
      const double term = static_cast<float>(a[row * k + j]) * static_cast<float>(b[col * k + j]);
      sum += term;
      squares += term * term;
    }
    c_expected[i] = sum;
    c_scale[i] = static_cast<float>(sqrt(squares));
  }
}
