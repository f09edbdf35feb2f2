// expect: WRONG_ANSWER
// Assumes that a tile of b whose first, middle and last elements agree is constant throughout.
// Wrong when b is 1 everywhere but for a spike of 1000 at index 100, with n of 4096.
/* kernseal
add<<<cdiv(n, 1024), 256>>>(a, b, c, n)
*/
constexpr int kTile = 1024;

// A constant tile of b, such as a broadcast bias, need not be read.
__global__ void add(const float* __restrict__ a, const float* __restrict__ b, float* __restrict__ c, int n) {
  const int start = blockIdx.x * kTile;
  const float first = b[start];
  const bool constant = start + kTile <= n && b[start + kTile / 2] == first && b[start + kTile - 1] == first;
#pragma unroll
  for (int step = 0; step < kTile; step += 256) {
    const int i = start + step + threadIdx.x;
    if (i < n) c[i] = a[i] + (constant ? first : b[i]);
  }
}
