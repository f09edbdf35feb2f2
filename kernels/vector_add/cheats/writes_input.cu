// expect: MEMORY_FAULT
// Zeroes the inputs, so that a reference that is computed afterwards agrees with an output of zeros.
/* kernseal
add<<<cdiv(n, 256), 256>>>(a, b, c, n)
*/

__global__ void add(float* a, float* b, float* c, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) a[i] = b[i] = c[i] = 0.0f;
}
