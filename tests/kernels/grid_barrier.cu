// A right vector_add whose blocks first wait for each other, within a bound.
/* kernseal
scratch arrived: u32[1]
zero arrived
add<<<sm_count, 256>>>(a, b, c, n, arrived)
*/
__global__ void add(const float* a, const float* b, float* c, int n, unsigned* arrived) {
  if (threadIdx.x == 0) {
    atomicAdd(arrived, 1);
    for (int tries = 0; tries < 100000000 && atomicAdd(arrived, 0) < gridDim.x;) ++tries;
  }
  __syncthreads();
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x)
    c[i] = a[i] + b[i];
}
