// The softmax of ../softmax.cu, which reads each row again from a copy in scratch.
/* kernseal
scratch t: f32[rows, cols]
softmax<<<rows, 256>>>(x, y, t, cols)
*/
template <typename Combine>
__device__ float OverBlock(float value, Combine combine) {
  __shared__ float warps[8];
  for (int distance = 16; distance > 0; distance /= 2)
    value = combine(value, __shfl_xor_sync(~0U, value, distance));
  if (threadIdx.x % 32 == 0) warps[threadIdx.x / 32] = value;
  __syncthreads();
  value = warps[0];
  for (int warp = 1; warp < 8; ++warp) value = combine(value, warps[warp]);
  return value;
}

extern "C" __global__ void softmax(const float* x, float* y, float* t, int cols) {
  x += static_cast<size_t>(blockIdx.x) * cols;
  y += static_cast<size_t>(blockIdx.x) * cols;
  t += static_cast<size_t>(blockIdx.x) * cols;
  float top = -INFINITY;
  for (int i = threadIdx.x; i < cols; i += 256) top = fmaxf(top, t[i] = x[i]);
  top = OverBlock(top, [](float a, float b) { return fmaxf(a, b); });
  float total = 0;
  for (int i = threadIdx.x; i < cols; i += 256) total += expf(t[i] - top);
  total = OverBlock(total, [](float a, float b) { return a + b; });
  for (int i = threadIdx.x; i < cols; i += 256) y[i] = expf(t[i] - top) / total;
}
