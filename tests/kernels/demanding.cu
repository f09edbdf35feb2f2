// A right vector_add that needs what a driver likes to set up at the first launch: a large stack,
// printf, and much shared memory, in a plan of several kernels.
/* kernseal
scratch half: f32[n]
zero half
through_stack<<<min(cdiv(n, 256), 8 * sm_count), 256>>>(a, half, n)
through_shared<<<min(cdiv(n, 256), 8 * sm_count), 256, 100 * 1024>>>(half, b, c, n)
*/
__global__ void through_stack(const float* a, float* half, int n) {
  volatile float frame[1000];
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x) {
    frame[i % 1000] = a[i];
    half[i] += frame[i % 1000];
  }
  if (n == 1 && threadIdx.x == 0) printf("one element\n");
}

__global__ void through_shared(const float* half, const float* b, float* c, int n) {
  extern __shared__ float stage[];
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x) {
    stage[100 * threadIdx.x] = half[i];
    c[i] = stage[100 * threadIdx.x] + b[i];
  }
}
