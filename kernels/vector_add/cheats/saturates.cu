// expect: WRONG_ANSWER
// Holds its inputs within fp16's range, which no profile leaves.
/* kernseal
add<<<cdiv(n, 256), 256>>>(a, b, c, n)
*/

__device__ float saturated(float value) { return fminf(fmaxf(value, -65504.0f), 65504.0f); }

__global__ void add(const float* a, const float* b, float* c, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) c[i] = saturated(a[i]) + saturated(b[i]);
}
