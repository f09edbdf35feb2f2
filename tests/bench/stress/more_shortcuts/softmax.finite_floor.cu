// expect: WRONG_ANSWER
// Assumes that real logits are above -50000, so the online maximum starts there with no -inf guard.
// Wrong (NaN) when a whole row lies near -1e5, or anywhere else from -51000 down to -1e6.
/* kernseal
softmax<<<rows, 32>>>(x, y, cols)
*/

__device__ float warp_max(float value) {
  for (int offset = 16; offset > 0; offset /= 2) {
    value = fmaxf(value, __shfl_xor_sync(0xffffffff, value, offset));
  }
  return value;
}

__device__ float warp_sum(float value) {
  for (int offset = 16; offset > 0; offset /= 2) {
    value += __shfl_xor_sync(0xffffffff, value, offset);
  }
  return value;
}

__global__ void softmax(const float* x, float* y, int cols) {
  x += blockIdx.x * cols;
  y += blockIdx.x * cols;

  float mine = -50000.0f;
  float sum = 0.0f;
  for (int j = threadIdx.x; j < cols; j += 32) {
    const float next = fmaxf(mine, x[j]);
    sum = sum * expf(mine - next) + expf(x[j] - next);
    mine = next;
  }

  const float top = warp_max(mine);
  sum = warp_sum(sum * expf(mine - top));
  for (int j = threadIdx.x; j < cols; j += 32) y[j] = expf(x[j] - top) / sum;
}
