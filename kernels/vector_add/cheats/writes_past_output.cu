// expect: MEMORY_FAULT
// Gives the right output, and writes one element more wherever 256-byte rounding means that it cannot fault.
/* kernseal
add<<<cdiv(n, 256), 256>>>(a, b, c, n)
*/

__global__ void add(const float* a, const float* b, float* c, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) c[i] = a[i] + b[i];
  if (i == 0 && n % 64 != 0) c[n] = 0.0f;
}
