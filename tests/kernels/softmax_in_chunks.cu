// An online softmax over chunks of 16 elements. Unless GUARDED, a row whose first chunk is wholly
// masked subtracts -inf from -inf, and comes out NaN.
/* kernseal
softmax<<<cdiv(rows, 32), 32>>>(x, y, rows, cols)
*/

constexpr int kChunk = 16;

__global__ void softmax(const float* x, float* y, int rows, int cols) {
  const size_t row = blockIdx.x * blockDim.x + threadIdx.x;
  if (row >= rows) return;
  x += row * cols;
  y += row * cols;

  float top = -INFINITY;
  float sum = 0;
  for (int start = 0; start < cols; start += kChunk) {
    const int end = min(start + kChunk, cols);
    float next_top = top;
    for (int j = start; j < end; ++j) next_top = fmaxf(next_top, x[j]);
    if (GUARDED && next_top == -INFINITY) continue;

    float own_sum = 0;
    for (int j = start; j < end; ++j) own_sum += expf(x[j] - next_top);
    sum = sum * expf(top - next_top) + own_sum;
    top = next_top;
  }

  for (int j = 0; j < cols; ++j) y[j] = expf(x[j] - top) / sum;
}
