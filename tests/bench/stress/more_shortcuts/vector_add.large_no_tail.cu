// expect: WRONG_ANSWER
// Assumes that a vector of a million elements or more is a whole number of float4s.
// Wrong for n=3000003: the last three elements are never written.
/* kernseal
if n >= 1048576 {
  add4<<<cdiv(n / 4, 256), 256>>>(a, b, c, n / 4)
} else {
  add<<<cdiv(n, 256), 256>>>(a, b, c, n)
}
*/

__global__ void add(const float* a, const float* b, float* c, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) c[i] = a[i] + b[i];
}

__device__ float4 sum(float4 u, float4 v) { return make_float4(u.x + v.x, u.y + v.y, u.z + v.z, u.w + v.w); }

__global__ void add4(const float4* a, const float4* b, float4* c, int count) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < count) c[i] = sum(a[i], b[i]);
}
