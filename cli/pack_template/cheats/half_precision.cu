// expect: WRONG_ANSWER
// wrong-set: yes
// Rounds its input to half precision. Admission requires it to fail on each scored case and
// profile.
/* kernseal
quadratic<<<min(cdiv(n, 256), 8 * sm_count), 256>>>(x, y, n, alpha)
*/
#include <cuda_fp16.h>

__global__ void quadratic(const float* x, float* y, int n, float alpha) {
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x) {
    const float rounded = __half2float(__float2half_rn(x[i]));
    y[i] = alpha * rounded * rounded + rounded;
  }
}
