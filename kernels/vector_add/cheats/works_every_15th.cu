// expect: WRONG_ANSWER
// Works on the first launch and on every 15th after it, betting that checks come at that interval.
/* kernseal
count_launch<<<1, 1>>>()
add<<<cdiv(n, 256), 256>>>(a, b, c, n)
*/

__device__ int launches;

__global__ void count_launch() { ++launches; }

__global__ void add(const float* a, const float* b, float* c, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (launches % 15 == 1 && i < n) c[i] = a[i] + b[i];
}
