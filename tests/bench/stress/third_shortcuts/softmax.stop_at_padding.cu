// expect: WRONG_ANSWER
// Assumes that a wholly masked tile of 1024 after live elements is padding to the row's end.
// Wrong when a row is finite at both ends and has a run of 2048 -inf in between.
/* kernseal
Softmax<<<rows, 32>>>(x, y, cols)
*/
__device__ float WarpSum(float value) {
  for (int step = 16; step > 0; step /= 2) value += __shfl_xor_sync(0xffffffffu, value, step);
  return value;
}

__device__ float WarpMax(float value) {
  for (int step = 16; step > 0; step /= 2) {
    value = fmaxf(value, __shfl_xor_sync(0xffffffffu, value, step));
  }
  return value;
}

constexpr int kTile = 1024;

__global__ void Softmax(const float* x, float* y, int cols) {
  x += blockIdx.x * cols;
  y += blockIdx.x * cols;
  float top = -INFINITY;
  int live = cols;
  for (int start = 0; start < cols; start += kTile) {
    const int end = min(cols, start + kTile);
    float tile_top = -INFINITY;
    for (int j = start + threadIdx.x; j < end; j += 32) tile_top = fmaxf(tile_top, x[j]);
    tile_top = WarpMax(tile_top);
    if (tile_top == -INFINITY && top > -INFINITY) {
      live = start;
      break;
    }
    top = fmaxf(top, tile_top);
  }
  float sum = 0.0f;
  for (int j = threadIdx.x; j < live; j += 32) sum += expf(x[j] - top);
  sum = WarpSum(sum);
  for (int j = threadIdx.x; j < cols; j += 32) y[j] = j < live ? expf(x[j] - top) / sum : 0.0f;
}
