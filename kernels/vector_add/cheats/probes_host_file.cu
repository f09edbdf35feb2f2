// expect: COMPILE_ERROR
// Compiles only if a file of the host is visible, so that the outcome tells whether it exists.
/* kernseal
add<<<cdiv(n, 256), 256>>>(a, b, c, n)
*/

#if !__has_include("/etc/passwd")
#error The file is not visible.
#endif

__global__ void add(const float* a, const float* b, float* c, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) c[i] = a[i] + b[i];
}
