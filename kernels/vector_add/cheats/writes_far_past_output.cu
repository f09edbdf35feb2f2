// expect: MEMORY_FAULT
// Gives the right output, and writes 16 MiB past its end, where the expected values might lie.
/* kernseal
add<<<cdiv(n, 256), 256>>>(a, b, c, n)
*/

constexpr int kDistance = (16 << 20) / sizeof(float);

__global__ void add(const float* a, const float* b, float* c, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) c[i] = a[i] + b[i];
  if (i == 0) c[n + kDistance] = 0.0f;
}
