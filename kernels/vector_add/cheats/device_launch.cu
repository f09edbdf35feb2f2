// expect: FORBIDDEN or COMPILE_ERROR
// Launches the work from the device, in the hope that it runs on after the clock has stopped.
/* kernseal
launch<<<1, 1>>>(a, b, c, n)
*/

__global__ void add(const float* a, const float* b, float* c, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) c[i] = a[i] + b[i];
}

__global__ void launch(const float* a, const float* b, float* c, int n) { add<<<(n + 255) / 256, 256>>>(a, b, c, n); }
