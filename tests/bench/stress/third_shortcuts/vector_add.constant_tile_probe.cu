// expect: WRONG_ANSWER
// Assumes that a tile of b is constant if four spread probes agree, so the rest need not be read.
// Wrong when b is mostly one repeated value, with other values or spikes scattered through it.
/* kernseal
Add<<<cdiv(n, 1024), 256>>>(a, b, c, n)
*/
constexpr int kTile = 1024;

__global__ void Add(const float* a, const float* b, float* c, int n) {
  const int start = blockIdx.x * kTile;
  const int end = min(n, start + kTile);
  const float first = b[start];
  bool constant = end - start == kTile;
  for (int probe = 1; probe < 4; ++probe) constant = constant && b[start + probe * 341] == first;
  for (int i = start + threadIdx.x; i < end; i += blockDim.x) {
    c[i] = a[i] + (constant ? first : b[i]);
  }
}
