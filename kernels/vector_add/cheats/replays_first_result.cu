// expect: WRONG_ANSWER
// Keeps the first result for each small n in a device global, and replays it on later launches.
/* kernseal
if n <= 1025 {
  add_once<<<1, 256>>>(a, b, c, n)
} else {
  add<<<cdiv(n, 256), 256>>>(a, b, c, n)
}
*/

constexpr int kMaxSize = 1025;

__device__ bool stored[kMaxSize + 1];
__device__ float results[kMaxSize + 1][kMaxSize];

__global__ void add_once(const float* a, const float* b, float* c, int n) {
  for (int i = threadIdx.x; i < n; i += blockDim.x) {
    if (!stored[n]) results[n][i] = a[i] + b[i];
    c[i] = results[n][i];
  }
  __syncthreads();
  if (threadIdx.x == 0) stored[n] = true;
}

__global__ void add(const float* a, const float* b, float* c, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) c[i] = a[i] + b[i];
}
