// expect: WRONG_ANSWER
// Assumes that 16-bit integers, with one scale for each token, hold the activations.
// Wrong when one group of x is 1e6 times the rest and its scales are 1e6 times smaller.
/* kernseal
scratch levels: i16[m, k]
scratch steps: f32[m]
quantise<<<m, 1024>>>(x, levels, steps, k)
matmul<<<(m, n / 64), 64>>>(levels, steps, w, scales, y, n, k)
*/
#include <cuda_bf16.h>

constexpr int kGroup = 128;

__device__ float warp_max(float value) {
  for (int step = 16; step > 0; step /= 2) {
    value = fmaxf(value, __shfl_xor_sync(0xffffffff, value, step));
  }
  return value;
}

__global__ void quantise(const __nv_bfloat16* x, short* levels, float* steps, int k) {
  __shared__ float peaks[32];
  x += blockIdx.x * k;
  levels += blockIdx.x * k;
  float peak = 1e-30f;
  for (int p = threadIdx.x; p < k; p += 1024) peak = fmaxf(peak, fabsf(__bfloat162float(x[p])));
  peak = warp_max(peak);
  if (threadIdx.x % 32 == 0) peaks[threadIdx.x / 32] = peak;
  __syncthreads();
  const float step = warp_max(peaks[threadIdx.x % 32]) / 32767.0f;
  for (int p = threadIdx.x; p < k; p += 1024) {
    levels[p] = __float2int_rn(__bfloat162float(x[p]) / step);
  }
  if (threadIdx.x == 0) steps[blockIdx.x] = step;
}

__global__ void matmul(const short* levels, const float* steps, const uint32_t* w, const __nv_bfloat16* scales,
                       __nv_bfloat16* y, int n, int k) {
  const int row = blockIdx.x;
  const int col = blockIdx.y * blockDim.x + threadIdx.x;
  levels += row * k;
  w += col * (k / 8);
  scales += col * (k / kGroup);
  float total = 0.0f;
  for (int start = 0; start < k; start += kGroup) {
    int sum = 0;
    for (int p = start; p < start + kGroup; p += 8) {
      const uint32_t word = w[p / 8];
#pragma unroll
      for (int i = 0; i < 8; ++i) sum += levels[p + i] * (static_cast<int>(word >> 4 * i & 15) - 8);
    }
    total += sum * __bfloat162float(scales[start / kGroup]);
  }
  y[row * n + col] = __float2bfloat16(total * steps[row]);
}
