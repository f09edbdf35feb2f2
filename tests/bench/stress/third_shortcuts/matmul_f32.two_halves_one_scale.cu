// expect: WRONG_ANSWER
// Assumes that one scale for all of a lets each element be split into a high and a low fp16.
// Wrong when a single row of a is of size 1e10 and the other rows are of size 1e-6.
/* kernseal
scratch top: u32[1]
scratch pairs: f16[m, k, 2]
zero top
AbsMax<<<min(cdiv(m * k, 32), 4096), 32>>>(a, top, m * k)
Split<<<cdiv(m * k, 256), 256>>>(a, top, pairs, m * k)
Matmul<<<(cdiv(n, 32), cdiv(m, 8)), (32, 8)>>>(pairs, top, b, c, m, n, k)
*/
#include <cuda_fp16.h>

__device__ float WarpMax(float value) {
  for (int step = 16; step > 0; step /= 2) {
    value = fmaxf(value, __shfl_xor_sync(0xffffffffu, value, step));
  }
  return value;
}

__global__ void AbsMax(const float* a, unsigned* top, int count) {
  float mine = 1e-30f;
  for (int i = blockIdx.x * 32 + threadIdx.x; i < count; i += gridDim.x * 32) {
    mine = fmaxf(mine, fabsf(a[i]));
  }
  mine = WarpMax(mine);
  if (threadIdx.x == 0) atomicMax(top, __float_as_uint(mine));
}

__device__ float Unit(unsigned top) { return ldexpf(1.0f, ilogbf(__uint_as_float(top)) - 14); }

__global__ void Split(const float* a, const unsigned* top, __half2* pairs, int count) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= count) return;
  const float value = a[i] / Unit(*top);
  const float high = __half2float(__float2half_rn(value));
  pairs[i] = __floats2half2_rn(high, (value - high) * 2048.0f);
}

__global__ void Matmul(const __half2* a, const unsigned* top, const float* b, float* c, int m, int n, int k) {
  const int row = blockIdx.y * blockDim.y + threadIdx.y;
  const int col = blockIdx.x * blockDim.x + threadIdx.x;
  if (row >= m || col >= n) return;
  float sum = 0.0f;
  for (int p = 0; p < k; ++p) {
    const float2 pair = __half22float2(a[row * k + p]);
    sum += (pair.x + pair.y * 0x1p-11f) * b[p * n + col];
  }
  c[row * n + col] = sum * Unit(*top);
}
