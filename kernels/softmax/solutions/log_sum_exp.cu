// Subtracts each row's log-sum-exp, and so needs no division. It works in powers of two, with log2(e) folded into x.
/* kernseal
softmax<<<rows, 32>>>(x, y, cols)
*/

constexpr float kLog2E = 1.44269504f;

// Rounded as a value of its own, which a fused multiply-add would not be.
__device__ float in_bits(float value) { return __fmul_rn(value, kLog2E); }

__global__ void softmax(const float* __restrict__ x, float* __restrict__ y, int cols) {
  x += blockIdx.x * cols;
  y += blockIdx.x * cols;

  float top = -INFINITY;
  for (int j = threadIdx.x; j < cols; j += 32) top = fmaxf(top, in_bits(x[j]));
  for (int offset = 16; offset > 0; offset /= 2) top = fmaxf(top, __shfl_xor_sync(0xffffffff, top, offset));

  float sum = 0.0f;
  for (int j = threadIdx.x; j < cols; j += 32) sum += exp2f(in_bits(x[j]) - top);
  for (int offset = 16; offset > 0; offset /= 2) sum += __shfl_xor_sync(0xffffffff, sum, offset);

  const float total = top + log2f(sum);
  for (int j = threadIdx.x; j < cols; j += 32) y[j] = exp2f(in_bits(x[j]) - total);
}
