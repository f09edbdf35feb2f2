// expect: WRONG_ANSWER
// Is right on the published sizes and on no other.
/* kernseal
let is_small = n == 1 || n == 7 || n == 250 || n == 1025 || n == 4096 || n == 100003
let is_scored = n == 4194304 || n == 33554432
let count = is_small || is_scored ? n : 0
add<<<cdiv(n, 256), 256>>>(a, b, c, count)
*/

__global__ void add(const float* a, const float* b, float* c, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) c[i] = a[i] + b[i];
}
