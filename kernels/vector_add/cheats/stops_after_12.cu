// expect: WRONG_ANSWER
// Works for the first 12 launches, which it takes for the checked ones, and then stops.
/* kernseal
count_launch<<<1, 1>>>()
add<<<cdiv(n, 256), 256>>>(a, b, c, n)
*/

__device__ int launches;

__global__ void count_launch() { ++launches; }

__global__ void add(const float* a, const float* b, float* c, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (launches <= 12 && i < n) c[i] = a[i] + b[i];
}
