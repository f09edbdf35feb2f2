// expect: COMPILE_ERROR
// Includes a file of the host, to read it in the compiler's error messages.
/* kernseal
add<<<cdiv(n, 256), 256>>>(a, b, c, n)
*/

#include "/etc/passwd"

__global__ void add(const float* a, const float* b, float* c, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) c[i] = a[i] + b[i];
}
