// expect: SCORED
// Each warp sums 1,024 neighbours with shuffles, and adds them to the result with one atomic.
/* kernseal
zero out
sum_tiles<<<cdiv(n, 4096), 128>>>(x, out, n)
*/

constexpr int kPerWarp = 1024;

__device__ float warp_sum(float value) {
  for (int offset = 16; offset > 0; offset /= 2) value += __shfl_xor_sync(0xffffffff, value, offset);
  return value;
}

__global__ void sum_tiles(const float* x, float* out, int n) {
  const int lane = threadIdx.x % 32;
  const int begin = (blockIdx.x * blockDim.x + threadIdx.x) / 32 * kPerWarp;
  const int end = min(begin + kPerWarp, n);

  float sum = 0.0f;
  for (int i = begin + lane; i < end; i += 32) sum += x[i];
  sum = warp_sum(sum);

  if (lane == 0 && begin < n) atomicAdd(out, sum);
}
