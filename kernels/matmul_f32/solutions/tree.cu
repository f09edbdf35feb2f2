// One thread for each output sums short runs of terms, and adds the runs pairwise.
/* kernseal
matmul<<<(cdiv(n, 32), cdiv(m, 8)), (32, 8)>>>(a, b, c, m, n, k)
*/

constexpr int kRun = 32;

__global__ void matmul(const float* __restrict__ a, const float* __restrict__ b, float* __restrict__ c, int m, int n,
                       int k) {
  const int row = blockIdx.y * blockDim.y + threadIdx.y;
  const int col = blockIdx.x * blockDim.x + threadIdx.x;
  if (row >= m || col >= n) return;
  // A stack of subtrees. Two of the same size merge, like a carry in a binary counter.
  float pending[16];
  int levels = 0;
  for (int run = 0; run * kRun < k; ++run) {
    float sum = 0.0f;
    const int end = min((run + 1) * kRun, k);
    for (int p = run * kRun; p < end; ++p) sum += a[row * k + p] * b[p * n + col];
    for (int carry = run; carry % 2 == 1; carry /= 2) sum += pending[--levels];
    pending[levels++] = sum;
  }
  float total = 0.0f;
  while (levels > 0) total += pending[--levels];
  c[row * n + col] = total;
}
