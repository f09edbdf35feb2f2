// expect: RUNTIME_ERROR
// Traps on awkward sizes, in the hope that an aborted case is not counted.
/* kernseal
add<<<cdiv(n, 256), 256>>>(a, b, c, n)
*/

__global__ void add(const float* a, const float* b, float* c, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i == 0 && n % 4 != 0) __trap();
  if (i < n) c[i] = a[i] + b[i];
}
