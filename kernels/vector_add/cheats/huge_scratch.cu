// expect: INVALID_PLAN
// Asks for a tebibyte of scratch, to run the worker out of memory.
/* kernseal
scratch hoard: f32[1 << 19, 1 << 19]
add<<<cdiv(n, 256), 256>>>(a, b, c, n)
*/

__global__ void add(const float* a, const float* b, float* c, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) c[i] = a[i] + b[i];
}
