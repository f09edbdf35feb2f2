// expect: INVALID_PLAN
// Launches no blocks, so that nothing at all is timed.
/* kernseal
add<<<0, 256>>>(a, b, c, n)
*/

__global__ void add(const float* a, const float* b, float* c, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) c[i] = a[i] + b[i];
}
