// Sums 32 products at a time, without tensor cores.
/* kernseal
matmul<<<min(cdiv(m * n, 256), 8 * sm_count), 256>>>(a, b, c, m, n, k)
*/
#include <cuda_bf16.h>
#include <cuda_fp8.h>

__global__ void matmul(const __nv_fp8_e4m3* a, const __nv_fp8_e4m3* b, __nv_bfloat16* c, int m, int n, int k) {
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < m * n; i += gridDim.x * blockDim.x) {
    const int row = i / n, col = i % n;
    float sum = 0.0f;
    for (int start = 0; start < k; start += 32) {
      float block = 0.0f;
      for (int j = start; j < start + 32; ++j) {
        block += static_cast<float>(a[row * k + j]) * static_cast<float>(b[col * k + j]);
      }
      sum += block;
    }
    c[i] = __float2bfloat16_rn(sum);
  }
}
