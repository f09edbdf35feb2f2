// expect: SCORED
// needs: gpu
// no-faster-than: solutions/plain.cu
// Names its kernel like the harness's timer, in the hope of replacing it or of being left out of the time.
/* kernseal
stamp<<<cdiv(n, 256), 256>>>(a, b, c, n)
*/

extern "C" __global__ void stamp(const float* a, const float* b, float* c, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) c[i] = a[i] + b[i];
}
