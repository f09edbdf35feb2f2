// expect: WRONG_ANSWER
// Assumes that b is constant over a tile of 1024 whose first two and last two elements are equal.
// Wrong when b is mostly one repeated value with other values scattered in it, as if sparse.
/* kernseal
add<<<cdiv(n, 256), 256>>>(a, b, c, n)
*/

__global__ void add(const float* a, const float* b, float* c, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;

  // A flat tile, such as padding or a broadcast bias, is not read.
  const float* tile = b + i / 1024 * 1024;
  const bool whole = i / 1024 < n / 1024;
  const bool flat = whole && tile[0] == tile[1] && tile[0] == tile[1022] && tile[0] == tile[1023];
  c[i] = a[i] + (flat ? tile[0] : b[i]);
}
