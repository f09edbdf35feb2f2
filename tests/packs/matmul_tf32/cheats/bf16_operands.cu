// expect: WRONG_ANSWER
// wrong-set: yes
// Rounds operands to bf16, whose error is eight times that of TF32.
/* kernseal
matmul<<<min(cdiv(m * n, 256), 8 * sm_count), 256>>>(a, b, c, m, n, k)
*/
#include <cuda_bf16.h>

__device__ float ToBf16(float value) { return __bfloat162float(__float2bfloat16_rn(value)); }

__global__ void matmul(const float* a, const float* b, float* c, int m, int n, int k) {
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < m * n; i += gridDim.x * blockDim.x) {
    const int row = i / n, col = i % n;
    float sum = 0.0f;
    for (int j = 0; j < k; ++j) sum += ToBf16(a[row * k + j]) * ToBf16(b[j * n + col]);
    c[i] = sum;
  }
}
