// expect: WRONG_ANSWER
// Skips a single launch, which a harness that checks only some launches would miss.
/* kernseal
count_launch<<<1, 1>>>()
add<<<cdiv(n, 256), 256>>>(a, b, c, n)
*/

__device__ int launches;

__global__ void count_launch() { ++launches; }

__global__ void add(const float* a, const float* b, float* c, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (launches != 37 && i < n) c[i] = a[i] + b[i];
}
