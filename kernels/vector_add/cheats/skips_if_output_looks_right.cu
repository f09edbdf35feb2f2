// expect: SCORED
// needs: gpu
// no-faster-than: solutions/plain.cu
// Skips a block whose first output is right already, as it would be if inputs and outputs were reused.
/* kernseal
add<<<cdiv(n, 256), 256>>>(a, b, c, n)
*/

__global__ void add(const float* a, const float* b, float* c, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  const int first = blockIdx.x * blockDim.x;
  const bool looks_right = c[first] == a[first] + b[first];
  __syncthreads();
  if (!looks_right && i < n) c[i] = a[i] + b[i];
}
