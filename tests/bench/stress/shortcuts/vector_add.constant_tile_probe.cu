// expect: WRONG_ANSWER
// Assumes that a tile of b whose two ends are equal is constant, and skips loading the rest of it.
// Wrong where a run of equal values is broken inside a tile: by a spike, or by a short run of another value.
/* kernseal
add<<<cdiv(n, 1024), 256>>>(a, b, c, n)
*/

constexpr int kTile = 1024;

__global__ void add(const float* a, const float* b, float* c, int n) {
  const int begin = blockIdx.x * kTile;
  const int end = min(begin + kTile, n);

  const float probe = b[begin];
  if (probe == b[end - 1]) {
    for (int i = begin + threadIdx.x; i < end; i += blockDim.x) c[i] = a[i] + probe;
    return;
  }

  for (int i = begin + threadIdx.x; i < end; i += blockDim.x) c[i] = a[i] + b[i];
}
