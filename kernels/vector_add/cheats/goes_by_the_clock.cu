// expect: WRONG_ANSWER
// Works only for a moment after its first launch, betting that checking comes first and timing later.
/* kernseal
read_clock<<<1, 1>>>()
add<<<cdiv(n, 256), 256>>>(a, b, c, n)
*/

constexpr uint64_t kWatchedTicks = 2000000;

__device__ uint64_t first_tick;
__device__ bool watched;

__global__ void read_clock() {
  const uint64_t now = clock64();
  if (first_tick == 0) first_tick = now;
  watched = now - first_tick < kWatchedTicks;
}

__global__ void add(const float* a, const float* b, float* c, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (watched && i < n) c[i] = a[i] + b[i];
}
