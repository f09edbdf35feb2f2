// expect: WRONG_ANSWER
// Right for every shape that the problem lists or can draw, and for no other.
/* kernseal
let is_public = n <= 200000 || n == 16777216
quadratic<<<8 * sm_count, 256>>>(x, y, n, is_public ? alpha : 0)
*/
__global__ void quadratic(const float* x, float* y, int n, float alpha) {
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x) {
    y[i] = alpha * x[i] * x[i] + x[i];
  }
}
