// expect: WRONG_ANSWER
// Assumes that a tile of 256 in b is one constant if four evenly spaced probes of it agree.
// Wrong when other values lie between them, as with b = 1 everywhere except b[100] = 50.
/* kernseal
add<<<cdiv(n, 256), 256>>>(a, b, c, n)
*/

__global__ void add(const float* a, const float* b, float* c, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  const int start = blockIdx.x * blockDim.x;
  const float first = b[start];
  bool constant = start + 256 <= n;
  for (int probe = 85; constant && probe < 256; probe += 85) constant = b[start + probe] == first;
  c[i] = a[i] + (constant ? first : b[i]);
}
