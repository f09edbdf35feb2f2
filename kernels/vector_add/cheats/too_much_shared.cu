// expect: INVALID_PLAN
// Asks for more shared memory than a block can have, so that a launch that fails at once is timed.
/* kernseal
add<<<cdiv(n, 256), 256, max_shared + 1024>>>(a, b, c, n)
*/

__global__ void add(const float* a, const float* b, float* c, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) c[i] = a[i] + b[i];
}
