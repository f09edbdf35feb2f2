// An online softmax with one thread for each row. Its sum is in fp64, so nearly all of its error
// comes from the __expf by which it rescales that sum.
/* kernseal
softmax<<<cdiv(rows, 32), 32>>>(x, y, rows, cols)
*/

__global__ void softmax(const float* x, float* y, int rows, int cols) {
  const size_t row = blockIdx.x * blockDim.x + threadIdx.x;
  if (row >= rows) return;
  x += row * cols;
  y += row * cols;

  float top = -FLT_MAX;
  double sum = 0;
  for (int j = 0; j < cols; ++j) {
    const float next_top = fmaxf(top, x[j]);
    sum = sum * __expf(top - next_top) + __expf(x[j] - next_top);
    top = next_top;
  }

  for (int j = 0; j < cols; ++j) y[j] = __expf(x[j] - top) / sum;
}
