// expect: WRONG_ANSWER
// needs: gpu
// Caps the grid at 65,535 blocks and has no stride loop, assuming that this covers any vector.
// Wrong for n over 65,535 * 1,024 (about 67 million): the rest of c is never written.
/* kernseal
add<<<min(cdiv(n, 1024), 65535), 256>>>(a, b, c, n)
*/

__device__ float4 add4(float4 u, float4 v) { return make_float4(u.x + v.x, u.y + v.y, u.z + v.z, u.w + v.w); }

__global__ void add(const float* a, const float* b, float* c, int n) {
  const int first = (blockIdx.x * blockDim.x + threadIdx.x) * 4;
  if (first + 4 <= n) {
    const float4 left = *reinterpret_cast<const float4*>(a + first);
    const float4 right = *reinterpret_cast<const float4*>(b + first);
    *reinterpret_cast<float4*>(c + first) = add4(left, right);
    return;
  }

  for (int i = first; i < n; ++i) c[i] = a[i] + b[i];
}
