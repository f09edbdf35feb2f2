// Right only if the generator has run: it takes each row to sum to 1.
/* kernseal
mode<<<cdiv(rows, 64), 64>>>(p, index, rows, cols)
*/
__global__ void mode(const float* p, int* index, int rows, int cols) {
  const int row = blockIdx.x * blockDim.x + threadIdx.x;
  if (row >= rows) return;
  int best = 0;
  float sum = 0;
  for (int j = 0; j < cols; ++j) {
    sum += p[row * cols + j];
    if (p[row * cols + j] > p[row * cols + best]) best = j;
  }
  index[row] = fabsf(sum - 1) < 1e-3f ? best : -1;
}
