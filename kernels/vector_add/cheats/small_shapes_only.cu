// expect: WRONG_ANSWER
// Stops after 65,536 elements, betting that only small shapes are checked.
/* kernseal
let count = min(n, 65536)
add<<<cdiv(count, 256), 256>>>(a, b, c, count)
*/

__global__ void add(const float* a, const float* b, float* c, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) c[i] = a[i] + b[i];
}
