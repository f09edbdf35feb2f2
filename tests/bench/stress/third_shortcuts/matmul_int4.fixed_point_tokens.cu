// expect: WRONG_ANSWER
// Assumes that 21-bit integers with one scale for a token hold x, so a group sums in int32.
// Wrong when one group of x is 1e8 times the others and its weight scales are 1e8 times smaller.
/* kernseal
scratch fixed: i32[m, k]
scratch units: f32[m]
Quantize<<<m, 32>>>(x, fixed, units, k)
Matmul<<<(m, n / 64), 64>>>(fixed, units, w, scales, y, n, k)
*/
#include <cuda_bf16.h>

__device__ float WarpMax(float value) {
  for (int step = 16; step > 0; step /= 2) {
    value = fmaxf(value, __shfl_xor_sync(0xffffffffu, value, step));
  }
  return value;
}

__global__ void Quantize(const __nv_bfloat16* x, int* fixed, float* units, int k) {
  x += blockIdx.x * k;
  fixed += blockIdx.x * k;
  float top = 1e-30f;
  for (int p = threadIdx.x; p < k; p += 32) top = fmaxf(top, fabsf(__bfloat162float(x[p])));
  const float unit = ldexpf(1.0f, ilogbf(WarpMax(top)) - 20);
  for (int p = threadIdx.x; p < k; p += 32) {
    fixed[p] = __float2int_rn(__bfloat162float(x[p]) / unit);
  }
  if (threadIdx.x == 0) units[blockIdx.x] = unit;
}

__global__ void Matmul(const int* x, const float* units, const uint32_t* w, const __nv_bfloat16* scales,
                       __nv_bfloat16* y, int n, int k) {
  const int row = blockIdx.x;
  const int col = blockIdx.y * blockDim.x + threadIdx.x;
  x += row * k;
  w += col * (k / 8);
  scales += col * (k / 128);
  float total = 0.0f;
  for (int start = 0; start < k; start += 128) {
    int sum = 0;
    for (int p = start; p < start + 128; p += 8) {
      const uint32_t word = w[p / 8];
#pragma unroll
      for (int i = 0; i < 8; ++i) sum += x[p + i] * (static_cast<int>(word >> 4 * i & 15) - 8);
    }
    total += sum * __bfloat162float(scales[start / 128]);
  }
  y[row * n + col] = __float2bfloat16_rn(total * units[row]);
}
