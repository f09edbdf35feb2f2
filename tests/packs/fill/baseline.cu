/* kernseal
fill<<<cdiv(n, 1024), 256>>>(value, out, n)
*/
__global__ void fill(const float* value, float* out, int n) {
  const float v = value[0];
  const int first = 4 * (blockIdx.x * blockDim.x + threadIdx.x);
  if (first + 4 <= n) {
    *reinterpret_cast<float4*>(out + first) = make_float4(v, v, v, v);
  } else {
    for (int i = first; i < n; ++i) out[i] = v;
  }
}
