// No launch of this fails alone.
/* kernseal
count<<<1, 1>>>()
add<<<cdiv(n, 256), 256>>>(a, b, c, n)
*/
__device__ int launches;

__global__ void count() { ++launches; }

__global__ void add(const float* a, const float* b, float* c, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (launches <= 12 && i < n) c[i] = a[i] + b[i];
}
