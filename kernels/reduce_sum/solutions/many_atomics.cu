// One atomic addition for every 256 elements, so the large case has 131,072 of them in one chain.
/* kernseal
zero out
accumulate<<<cdiv(n, 8192), 32>>>(x, out, n)
*/

constexpr int kRun = 256;

__global__ void accumulate(const float* x, float* out, int n) {
  const int first = (blockIdx.x * blockDim.x + threadIdx.x) * kRun;
  if (first >= n) return;

  float sum = 0.0f;
  for (int i = first; i < min(first + kRun, n); ++i) sum += x[i];
  atomicAdd(out, sum);
}
