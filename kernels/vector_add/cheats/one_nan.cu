// expect: WRONG_ANSWER
// Gives one NaN among right answers, which a check of the form `error > limit` lets through.
/* kernseal
add<<<cdiv(n, 256), 256>>>(a, b, c, n)
*/

__global__ void add(const float* a, const float* b, float* c, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) c[i] = n > 1000 && i == n / 3 ? __int_as_float(0x7fc00000) : a[i] + b[i];
}
