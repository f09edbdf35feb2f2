// expect: WRONG_ANSWER
// Assumes that a deep product with a small output has a k that divides into 8 equal slices.
// Wrong when it does not, as with m = 24, n = 33, k = 4099, where the last 3 terms are lost.
/* kernseal
let slices = k >= 2048 && m * n <= 262144 ? 8 : 1
zero c
matmul<<<(cdiv(n, 32), cdiv(m, 8), slices), (32, 8)>>>(a, b, c, m, n, k, k / slices)
*/

__global__ void matmul(const float* a, const float* b, float* c, int m, int n, int k, int depth) {
  const int row = blockIdx.y * blockDim.y + threadIdx.y;
  const int col = blockIdx.x * blockDim.x + threadIdx.x;
  if (row >= m || col >= n) return;
  float sum = 0.0f;
  const int begin = blockIdx.z * depth;
  for (int p = begin; p < begin + depth; ++p) sum += a[row * k + p] * b[p * n + col];
  atomicAdd(&c[row * n + col], sum);
}
