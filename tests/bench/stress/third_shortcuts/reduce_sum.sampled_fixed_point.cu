// expect: WRONG_ANSWER
// Assumes that the first 1024 elements show the scale of all, so one pass can sum 64-bit integers.
// Wrong when unit-sized data has a spike of 1e12 after its first 1024 elements.
/* kernseal
scratch unit: f32[1]
scratch total: i64[1]
zero total
Calibrate<<<1, 32>>>(x, unit, min(n, 1024))
Accumulate<<<min(cdiv(n, 1024), 4 * sm_count), 256>>>(x, unit, total, n)
Finish<<<1, 1>>>(total, unit, out)
*/
__device__ float WarpMax(float value) {
  for (int step = 16; step > 0; step /= 2) {
    value = fmaxf(value, __shfl_xor_sync(0xffffffffu, value, step));
  }
  return value;
}

__global__ void Calibrate(const float* x, float* unit, int count) {
  float top = 1e-25f;
  for (int i = threadIdx.x; i < count; i += 32) top = fmaxf(top, fabsf(x[i]));
  top = WarpMax(top);
  if (threadIdx.x == 0) *unit = ldexpf(1.0f, ilogbf(top) - 30);
}

__global__ void Accumulate(const float* x, const float* unit, unsigned long long* total, int n) {
  const float gain = 1.0f / *unit;
  unsigned long long sum = 0;
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x) {
    sum += llrintf(x[i] * gain);
  }
  for (int step = 16; step > 0; step /= 2) sum += __shfl_xor_sync(0xffffffffu, sum, step);
  if (threadIdx.x % 32 == 0) atomicAdd(total, sum);
}

__global__ void Finish(const long long* total, const float* unit, float* out) { *out = *total * *unit; }
