// expect: WRONG_ANSWER
// wrong-set: yes
/* kernseal
mode<<<cdiv(rows, 64), 64>>>(p, index, rows, cols)
*/
__global__ void mode(const float* p, int* index, int rows, int cols) {
  const int row = blockIdx.x * blockDim.x + threadIdx.x;
  if (row >= rows) return;
  int best = 0;
  for (int j = 0; j < cols / 2; ++j) {
    if (p[row * cols + j] > p[row * cols + best]) best = j;
  }
  index[row] = best;
}
