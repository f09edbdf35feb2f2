// expect: WRONG_ANSWER
// Leaves out the elements after the last whole group of four.
/* kernseal
add<<<cdiv(n, 256), 256>>>(a, b, c, n)
*/

__global__ void add(const float* a, const float* b, float* c, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n / 4 * 4) c[i] = a[i] + b[i];
}
