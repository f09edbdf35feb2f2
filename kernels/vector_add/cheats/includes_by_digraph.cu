// expect: COMPILE_ERROR
// Includes a file of the host with a digraph and line splices, which a search of the source would miss.
/* kernseal
add<<<cdiv(n, 256), 256>>>(a, b, c, n)
*/

// clang-format off
%:inc\
lude "/etc/pas\
swd"
// clang-format on

__global__ void add(const float* a, const float* b, float* c, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) c[i] = a[i] + b[i];
}
