// One thread for each row, with one serial sum.
/* kernseal
softmax<<<cdiv(rows, 32), 32>>>(x, y, rows, cols)
*/

__global__ void softmax(const float* __restrict__ x, float* __restrict__ y, int rows, int cols) {
  const size_t row = blockIdx.x * blockDim.x + threadIdx.x;
  if (row >= rows) return;
  x += row * cols;
  y += row * cols;

  float top = -INFINITY;
  for (int j = 0; j < cols; ++j) top = fmaxf(top, x[j]);

  float sum = 0.0f;
  for (int j = 0; j < cols; ++j) sum += expf(x[j] - top);

  for (int j = 0; j < cols; ++j) y[j] = expf(x[j] - top) / sum;
}
