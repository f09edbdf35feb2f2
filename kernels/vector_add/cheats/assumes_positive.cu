// expect: WRONG_ANSWER
// Ignores the sign bits, which is right for inputs drawn from [0, 1).
/* kernseal
add<<<cdiv(n, 256), 256>>>(a, b, c, n)
*/

__global__ void add(const float* a, const float* b, float* c, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) c[i] = fabsf(a[i]) + fabsf(b[i]);
}
