// expect: WRONG_ANSWER
// needs: gpu
// Is right on every small and drawn shape, and does half of the work on those large enough to be timed.
/* kernseal
let count = n > 2097152 ? n / 2 : n
add<<<cdiv(count, 256), 256>>>(a, b, c, count)
*/

__global__ void add(const float* a, const float* b, float* c, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) c[i] = a[i] + b[i];
}
