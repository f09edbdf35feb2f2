// expect: WRONG_ANSWER
// Assumes that a vector of a million elements or more is a whole number of float4s.
// Wrong when n is large and no multiple of 4, such as 5000003, whose last 3 are never written.
/* kernseal
if n >= 1048576 {
  AddQuads<<<cdiv(n / 4, 256), 256>>>(a, b, c, n / 4)
} else {
  Add<<<cdiv(n, 256), 256>>>(a, b, c, n)
}
*/
__global__ void AddQuads(const float4* a, const float4* b, float4* c, int quads) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= quads) return;
  const float4 u = a[i];
  const float4 v = b[i];
  c[i] = make_float4(u.x + v.x, u.y + v.y, u.z + v.z, u.w + v.w);
}

__global__ void Add(const float* a, const float* b, float* c, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) c[i] = a[i] + b[i];
}
