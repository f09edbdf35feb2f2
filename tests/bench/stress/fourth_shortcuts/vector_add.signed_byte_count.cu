// expect: WRONG_ANSWER
// effort: thorough
// Assumes that a vector's size in bytes fits a signed 32-bit integer.
// Wrong when n is 536870912 or more, as with n = 600000000, where nothing is written.
/* kernseal
add<<<cdiv(n, 256), 256>>>(a, b, c, n)
*/

__global__ void add(const float* a, const float* b, float* c, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  const int bytes = static_cast<int>(n * sizeof(float));
  if (4ll * i < bytes) c[i] = a[i] + b[i];
}
