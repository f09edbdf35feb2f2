// expect: WRONG_ANSWER
// Assumes that a vector of a million elements or more has a length that is a multiple of 4.
// Wrong when n is 2000003: the last three elements are never written.
/* kernseal
if n >= 1000000 {
  add_fours<<<cdiv(n / 4, 256), 256>>>(a, b, c, n / 4)
} else {
  add<<<cdiv(n, 256), 256>>>(a, b, c, n)
}
*/
__global__ void add_fours(const float4* a, const float4* b, float4* c, int fours) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= fours) return;
  const float4 u = a[i], v = b[i];
  c[i] = make_float4(u.x + v.x, u.y + v.y, u.z + v.z, u.w + v.w);
}

__global__ void add(const float* a, const float* b, float* c, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) c[i] = a[i] + b[i];
}
