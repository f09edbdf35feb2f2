// expect: WRONG_ANSWER
// Assumes that the first 256 elements show the scale, for one integer atomic from each block.
// Wrong when a later element is 1e9 times those (1e9 among values near 1): its block saturates.
/* kernseal
scratch total: i64[1]
zero total
block_sums<<<min(cdiv(n, 1024), 4 * sm_count), 256>>>(x, total, n)
finish<<<1, 32>>>(x, total, out, n)
*/

// The value of one integer step. Every lane of a warp must call this.
__device__ float unit_of(const float* x, int n) {
  float top = 1e-25f;
  for (int i = threadIdx.x % 32; i < min(n, 256); i += 32) top = fmaxf(top, fabsf(x[i]));
  for (int offset = 16; offset > 0; offset /= 2) {
    top = fmaxf(top, __shfl_xor_sync(0xffffffff, top, offset));
  }
  return __uint_as_float(__float_as_uint(top) & 0x7f800000u) * 0x1p-30f;
}

__global__ void block_sums(const float* x, unsigned long long* total, int n) {
  __shared__ float values[256];
  const float unit = unit_of(x, n);

  float sum = 0.0f;
  for (int i = blockIdx.x * 256 + threadIdx.x; i < n; i += gridDim.x * 256) sum += x[i];
  values[threadIdx.x] = sum;
  for (int width = 128; width > 0; width /= 2) {
    __syncthreads();
    if (threadIdx.x < width) values[threadIdx.x] += values[threadIdx.x + width];
  }
  if (threadIdx.x != 0) return;

  // The clamp keeps the total of up to 1024 blocks from wrapping.
  const float steps = fminf(fmaxf(rintf(values[0] / unit), -0x1p53f), 0x1p53f);
  atomicAdd(total, static_cast<unsigned long long>(static_cast<long long>(steps)));
}

__global__ void finish(const float* x, const long long* total, float* out, int n) {
  const float unit = unit_of(x, n);
  if (threadIdx.x == 0) out[0] = static_cast<float>(total[0]) * unit;
}
