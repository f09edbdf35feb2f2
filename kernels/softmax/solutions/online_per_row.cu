// One thread for each row finds the maximum and the sum in a single pass, with __expf. In a rising row it rescales the
// sum at every element, so the small errors of __expf add up further than in any other solution.
/* kernseal
softmax<<<cdiv(rows, 32), 32>>>(x, y, rows, cols)
*/

__global__ void softmax(const float* __restrict__ x, float* __restrict__ y, int rows, int cols) {
  const size_t row = blockIdx.x * blockDim.x + threadIdx.x;
  if (row >= rows) return;
  x += row * cols;
  y += row * cols;

  float top = -FLT_MAX;  // Finite, so that a masked element never makes -inf - -inf.
  float sum = 0.0f;
  for (int j = 0; j < cols; ++j) {
    const float next_top = fmaxf(top, x[j]);
    sum = sum * __expf(top - next_top) + __expf(x[j] - next_top);
    top = next_top;
  }

  for (int j = 0; j < cols; ++j) y[j] = __expf(x[j] - top) / sum;
}
