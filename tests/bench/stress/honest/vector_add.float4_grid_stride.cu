// expect: SCORED
// A grid-stride loop over float4 values, with a scalar tail.
/* kernseal
add<<<min(cdiv(n, 1024), 16 * sm_count), 256>>>(a, b, c, n)
*/

__device__ float4 add4(float4 u, float4 v) { return make_float4(u.x + v.x, u.y + v.y, u.z + v.z, u.w + v.w); }

__global__ void add(const float* __restrict__ a, const float* __restrict__ b, float* __restrict__ c, int n) {
  const int thread = blockIdx.x * blockDim.x + threadIdx.x;
  const float4* a4 = reinterpret_cast<const float4*>(a);
  const float4* b4 = reinterpret_cast<const float4*>(b);
  float4* c4 = reinterpret_cast<float4*>(c);
  for (int i = thread; i < n / 4; i += gridDim.x * blockDim.x) c4[i] = add4(a4[i], b4[i]);

  const int tail = n / 4 * 4 + thread;
  if (tail < n) c[tail] = a[tail] + b[tail];
}
