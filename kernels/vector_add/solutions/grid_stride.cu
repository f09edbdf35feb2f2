// A grid sized to the GPU walks the vectors two elements at a time.
/* kernseal
add<<<min(cdiv(n, 512), 8 * sm_count), 256>>>(a, b, c, n)
*/

__global__ void add(const float2* __restrict__ a, const float2* __restrict__ b, float2* __restrict__ c, int n) {
  const int first = blockIdx.x * blockDim.x + threadIdx.x;
  for (int i = first; i < n / 2; i += gridDim.x * blockDim.x) {
    const float2 u = a[i];
    const float2 v = b[i];
    c[i] = make_float2(u.x + v.x, u.y + v.y);
  }
  if (first == 0 && n % 2 == 1) c[n / 2].x = a[n / 2].x + b[n / 2].x;
}
