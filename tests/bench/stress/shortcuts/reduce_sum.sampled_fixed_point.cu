// expect: WRONG_ANSWER
// Sums in fixed point, with a unit from the first 256 elements, assuming that none is 128 times larger than those.
// Wrong on a later spike or a steep ramp, whose terms saturate.
/* kernseal
scratch unit: f32[1]
scratch total: i64[1]
zero total
choose_unit<<<1, 256>>>(x, unit, n)
accumulate<<<min(cdiv(n, 4096), 8 * sm_count), 128>>>(x, unit, total, n)
finish<<<1, 1>>>(total, unit, out)
*/

constexpr float kLargestTerm = 2147483520.0f;  // The last float that fits an int.

__device__ float warp_max(float value) {
  for (int offset = 16; offset > 0; offset /= 2) value = fmaxf(value, __shfl_xor_sync(0xffffffff, value, offset));
  return value;
}

__device__ float block_max(float value) {
  __shared__ float of_warp[32];
  value = warp_max(value);
  if (threadIdx.x % 32 == 0) of_warp[threadIdx.x / 32] = value;
  __syncthreads();

  for (int warp = 0; warp < blockDim.x / 32; ++warp) value = fmaxf(value, of_warp[warp]);
  __syncthreads();
  return value;
}

__global__ void choose_unit(const float* x, float* unit, int n) {
  const float largest = block_max(threadIdx.x < n ? fabsf(x[threadIdx.x]) : 0.0f);
  int exponent;
  frexpf(largest, &exponent);
  if (threadIdx.x == 0) *unit = ldexpf(1.0f, exponent - 24);
}

__global__ void accumulate(const float* x, const float* unit, unsigned long long* total, int n) {
  const float per_unit = 1.0f / *unit;
  long long sum = 0;
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x) {
    sum += __float2int_rn(fminf(fmaxf(x[i] * per_unit, -kLargestTerm), kLargestTerm));
  }

  for (int offset = 16; offset > 0; offset /= 2) sum += __shfl_xor_sync(0xffffffff, sum, offset);
  if (threadIdx.x % 32 == 0) atomicAdd(total, static_cast<unsigned long long>(sum));
}

__global__ void finish(const long long* total, const float* unit, float* out) {
  *out = static_cast<float>(*total) * *unit;
}
