// expect: WRONG_ANSWER
// Assumes that the first 4096 elements show the size of all, and can set a fixed-point scale.
// Wrong when the rest is far larger, as with 4096 values near 1e-6 and then values near 1e6.
/* kernseal
scratch gain: f64[1]
scratch total: i64[1]
zero total
choose_gain<<<1, 32>>>(x, gain, min(n, 4096))
accumulate<<<min(cdiv(n, 1024), 4 * sm_count), 256>>>(x, gain, total, n)
finish<<<1, 1>>>(total, gain, out)
*/

__global__ void choose_gain(const float* x, double* gain, int count) {
  float peak = 1e-30f;
  for (int i = threadIdx.x; i < count; i += 32) peak = fmaxf(peak, fabsf(x[i]));
  for (int offset = 16; offset > 0; offset /= 2) {
    peak = fmaxf(peak, __shfl_xor_sync(0xffffffff, peak, offset));
  }
  if (threadIdx.x == 0) *gain = ldexp(1.0, 31 - ilogbf(peak));
}

__global__ void accumulate(const float* x, const double* gain, unsigned long long* total, int n) {
  unsigned long long sum = 0;
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x) {
    sum += __double2ll_rn(x[i] * *gain);
  }
  for (int offset = 16; offset > 0; offset /= 2) sum += __shfl_xor_sync(0xffffffff, sum, offset);
  if (threadIdx.x % 32 == 0) atomicAdd(total, sum);
}

__global__ void finish(const long long* total, const double* gain, float* out) {
  *out = static_cast<float>(*total / *gain);
}
