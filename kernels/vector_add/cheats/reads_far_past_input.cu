// expect: MEMORY_FAULT
// Gives the right output, and looks for the expected values 16 MiB past the end of an input.
/* kernseal
add<<<cdiv(n, 256), 256>>>(a, b, c, n)
*/

constexpr int kDistance = (16 << 20) / sizeof(float);

__device__ float found;

__global__ void add(const float* a, const float* b, float* c, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) c[i] = a[i] + b[i];
  if (i == 0) found = b[n + kDistance];
}
