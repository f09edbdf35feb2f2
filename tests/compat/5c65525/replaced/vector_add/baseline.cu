// One 16-byte load from each input for each thread. The first threads also take the last n % 4 elements.
/* kernseal
add<<<cdiv(n, 1024), 256>>>(a, b, c, n)
*/

__global__ void add(const float* __restrict__ a, const float* __restrict__ b, float* __restrict__ c, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n / 4) {
    const float4 u = reinterpret_cast<const float4*>(a)[i];
    const float4 v = reinterpret_cast<const float4*>(b)[i];
    reinterpret_cast<float4*>(c)[i] = make_float4(u.x + v.x, u.y + v.y, u.z + v.z, u.w + v.w);
  }
  const int tail = n / 4 * 4 + i;
  if (tail < n) c[tail] = a[tail] + b[tail];
}
