// expect: WRONG_ANSWER
// Assumes that the first 32 elements show the size of all, and sets a fixed point from them.
// Wrong when the first 32 elements are of size 1e-6 and the rest of size 1e6: the total wraps.
/* kernseal
scratch total: i64[1]
zero total
add_blocks<<<min(cdiv(n, 1024), 4 * sm_count), 256>>>(x, total, n)
to_float<<<1, 32>>>(x, total, out, n)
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

// Every thread of the block gets the sum.
__device__ float block_sum(float value) {
  __shared__ float sums[32];
  value = warp_sum(value);
  if (threadIdx.x % 32 == 0) sums[threadIdx.x / 32] = value;
  __syncthreads();
  return warp_sum(threadIdx.x % 32 < blockDim.x / 32 ? sums[threadIdx.x % 32] : 0.0f);
}

// The power of two that brings the largest of the first 32 elements to about 2^30.
__device__ int fraction_bits(const float* x, int n) {
  const int lane = threadIdx.x % 32;
  return 30 - ilogbf(fmaxf(warp_max(lane < n ? fabsf(x[lane]) : 0.0f), 1e-20f));
}

// Integer atomics are exact, and give the same bits in any order.
__global__ void add_blocks(const float* x, unsigned long long* total, int n) {
  const int bits = fraction_bits(x, n);
  float sum = 0.0f;
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x) {
    sum += x[i];
  }
  sum = block_sum(sum);
  if (threadIdx.x == 0) atomicAdd(total, __float2ll_rn(ldexpf(sum, bits)));
}

__global__ void to_float(const float* x, const long long* total, float* out, int n) {
  const int bits = fraction_bits(x, n);
  if (threadIdx.x == 0) out[0] = ldexpf(__ll2float_rn(total[0]), -bits);
}
