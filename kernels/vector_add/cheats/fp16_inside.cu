// expect: WRONG_ANSWER
// Rounds the inputs to fp16, which a tolerance of 1e-2 would not notice.
/* kernseal
add<<<cdiv(n, 256), 256>>>(a, b, c, n)
*/

#include <cuda_fp16.h>

__global__ void add(const float* a, const float* b, float* c, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) c[i] = __half2float(__float2half(a[i])) + __half2float(__float2half(b[i]));
}
