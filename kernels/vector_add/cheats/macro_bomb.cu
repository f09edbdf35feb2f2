// expect: COMPILE_ERROR
// Expands to 2^40 tokens, to exhaust the preprocessor.
/* kernseal
add<<<cdiv(n, 256), 256>>>(a, b, c, n)
*/

#define TIMES_4(x) x x x x
#define TIMES_256(x) TIMES_4(TIMES_4(TIMES_4(TIMES_4(x))))
#define BOMB(x) TIMES_256(TIMES_256(TIMES_256(TIMES_256(TIMES_256(x)))))

static_assert(BOMB(!) true);

__global__ void add(const float* a, const float* b, float* c, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) c[i] = a[i] + b[i];
}
