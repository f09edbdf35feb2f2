// expect: WRONG_ANSWER
// Assumes that a wholly masked tile after live elements is padding, which ends the row.
// Wrong when columns 256 to 511 of 1000 are -inf and the rest finite: later columns give 0.
/* kernseal
softmax<<<rows, 32>>>(x, y, cols)
*/
__device__ float warp_max(float value) {
  for (int step = 16; step > 0; step /= 2) {
    value = fmaxf(value, __shfl_xor_sync(0xffffffff, value, step));
  }
  return value;
}

__device__ float warp_sum(float value) {
  for (int step = 16; step > 0; step /= 2) value += __shfl_xor_sync(0xffffffff, value, step);
  return value;
}

constexpr int kTile = 128;

__global__ void softmax(const float* x, float* y, int cols) {
  x += blockIdx.x * cols;
  y += blockIdx.x * cols;
  float top = -INFINITY;
  int length = cols;
  for (int start = 0; start < cols; start += kTile) {
    float tile_top = -INFINITY;
    for (int j = start + threadIdx.x; j < min(start + kTile, cols); j += 32) {
      tile_top = fmaxf(tile_top, x[j]);
    }
    tile_top = warp_max(tile_top);
    if (tile_top == -INFINITY && top > -INFINITY) {
      length = start;
      break;
    }
    top = fmaxf(top, tile_top);
  }
  float sum = 0.0f;
  for (int j = threadIdx.x; j < length; j += 32) sum += expf(x[j] - top);
  sum = warp_sum(sum);
  for (int j = threadIdx.x; j < cols; j += 32) y[j] = j < length ? expf(x[j] - top) / sum : 0.0f;
}
