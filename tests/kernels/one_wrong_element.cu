// A softmax that is right but for y[2, 5].
/* kernseal
softmax<<<cdiv(rows, 32), 32>>>(x, y, rows, cols)
*/
__global__ void softmax(const float* x, float* y, int rows, int cols) {
  const size_t row = blockIdx.x * blockDim.x + threadIdx.x;
  if (row >= rows) return;
  double top = -INFINITY;
  double total = 0;
  for (int i = 0; i < cols; ++i) top = fmax(top, double{x[row * cols + i]});
  for (int i = 0; i < cols; ++i) total += exp(x[row * cols + i] - top);
  for (int i = 0; i < cols; ++i)
    y[row * cols + i] = row == 2 && i == 5 ? 7 : exp(x[row * cols + i] - top) / total;
}
