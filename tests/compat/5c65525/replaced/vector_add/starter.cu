// One thread for each element.
/* kernseal
add<<<cdiv(n, 256), 256>>>(a, b, c, n)
*/

__global__ void add(const float* a, const float* b, float* c, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) c[i] = a[i] + b[i];
}
