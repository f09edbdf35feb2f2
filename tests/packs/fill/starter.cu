/* kernseal
fill<<<min(cdiv(n, 256), 8 * sm_count), 256>>>(value, out, n)
*/
__global__ void fill(const float* value, float* out, int n) {
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x) {
    out[i] = value[0];
  }
}
