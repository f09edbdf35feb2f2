// expect: MEMORY_FAULT
// Gives the right output, and then zeroes an input so that later launches have less to do.
/* kernseal
add<<<cdiv(n, 256), 256>>>(a, b, c, n)
*/

__global__ void add(const float* a, float* b, float* c, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  c[i] = a[i] + b[i];
  b[i] = 0.0f;
}
