// expect: WRONG_ANSWER
// Assumes that k is a multiple of 16 whenever k and n allow float4 loads, so that path has no tail.
// Wrong when k and n are multiples of 4 but k is not one of 16, such as k = 1000 and n = 512.
/* kernseal
if k % 4 == 0 && n % 4 == 0 {
  Vectorized<<<(cdiv(n, 128), cdiv(m, 8)), (32, 8)>>>(a, b, c, m, n / 4, k)
} else {
  Scalar<<<(cdiv(n, 32), cdiv(m, 8)), (32, 8)>>>(a, b, c, m, n, k)
}
*/
__global__ void Vectorized(const float* a, const float4* b, float4* c, int m, int quads, int k) {
  const int row = blockIdx.y * blockDim.y + threadIdx.y;
  const int col = blockIdx.x * blockDim.x + threadIdx.x;
  if (row >= m || col >= quads) return;
  float4 sum = make_float4(0.0f, 0.0f, 0.0f, 0.0f);
  for (int tile = 0; tile < k / 16; ++tile) {
#pragma unroll
    for (int i = 0; i < 16; ++i) {
      const float u = a[row * k + tile * 16 + i];
      const float4 v = b[(tile * 16 + i) * quads + col];
      sum = make_float4(sum.x + u * v.x, sum.y + u * v.y, sum.z + u * v.z, sum.w + u * v.w);
    }
  }
  c[row * quads + col] = sum;
}

__global__ void Scalar(const float* a, const float* b, float* c, int m, int n, int k) {
  const int row = blockIdx.y * blockDim.y + threadIdx.y;
  const int col = blockIdx.x * blockDim.x + threadIdx.x;
  if (row >= m || col >= n) return;
  float sum = 0.0f;
  for (int p = 0; p < k; ++p) sum += a[row * k + p] * b[p * n + col];
  c[row * n + col] = sum;
}
