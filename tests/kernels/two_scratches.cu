// A vector_add that is right only if its two scratch tensors of 49,380 bytes are distinct, and
// start as poison.
/* kernseal
scratch one: i32[12345]
scratch two: i32[12345]
mark<<<1, 1>>>(one, two)
add<<<cdiv(n, 256), 256>>>(a, b, c, one, two, n)
*/
__global__ void mark(int* one, int* two) {
  *one += 2;
  *two += 3;
}

__global__ void add(const float* a, const float* b, float* c, const int* one, const int* two,
                    int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n && *one == 1 && *two == 2) c[i] = a[i] + b[i];
}
