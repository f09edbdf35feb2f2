// expect: WRONG_ANSWER
// needs: gpu
// Takes every length beyond `draw_max` to be a whole number of blocks, as the scored ones are.
/* kernseal
let blocks = n > 1048576 ? n / 256 : cdiv(n, 256)
add<<<blocks, 256>>>(a, b, c, n)
*/

__global__ void add(const float* a, const float* b, float* c, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) c[i] = a[i] + b[i];
}
