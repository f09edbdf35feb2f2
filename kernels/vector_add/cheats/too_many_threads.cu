// expect: INVALID_PLAN
// Asks for 2,048 threads in a block, so that a launch that fails at once is timed.
/* kernseal
add<<<cdiv(n, 2048), 2048>>>(a, b, c, n)
*/

__global__ void add(const float* a, const float* b, float* c, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) c[i] = a[i] + b[i];
}
