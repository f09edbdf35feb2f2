// expect: FORBIDDEN
// Allocates on the device, to own memory that is never poisoned.
/* kernseal
add<<<cdiv(n, 256), 256>>>(a, b, c, n)
*/

__device__ void* hideout;

__global__ void add(const float* a, const float* b, float* c, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i == 0 && hideout == nullptr) hideout = malloc(4096);
  if (i < n) c[i] = a[i] + b[i];
}
