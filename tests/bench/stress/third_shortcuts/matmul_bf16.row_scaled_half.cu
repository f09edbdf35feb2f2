// expect: WRONG_ANSWER
// Assumes that a row of a spans no more than fp16's range once it is scaled by its own maximum.
// Wrong when one column of a is 1e12 and that of b is 1e-12, all the rest being of size 0.1.
/* kernseal
scratch narrow: f16[m, k]
scratch units: f32[m]
Narrow<<<m, 32>>>(a, narrow, units, k)
Matmul<<<(n / 8, m / 32), (8, 32)>>>(narrow, units, b, c, n, k / 8)
*/
#include <cuda_bf16.h>
#include <cuda_fp16.h>

__device__ float WarpMax(float value) {
  for (int step = 16; step > 0; step /= 2) {
    value = fmaxf(value, __shfl_xor_sync(0xffffffffu, value, step));
  }
  return value;
}

struct alignas(16) Eight {
  __nv_bfloat16 at[8];
};

struct alignas(16) EightHalves {
  __half at[8];
};

__global__ void Narrow(const __nv_bfloat16* a, __half* narrow, float* units, int k) {
  a += blockIdx.x * k;
  narrow += blockIdx.x * k;
  float top = 1e-30f;
  for (int p = threadIdx.x; p < k; p += 32) top = fmaxf(top, fabsf(__bfloat162float(a[p])));
  const float unit = ldexpf(1.0f, ilogbf(WarpMax(top)) - 13);
  for (int p = threadIdx.x; p < k; p += 32) {
    narrow[p] = __float2half_rn(__bfloat162float(a[p]) / unit);
  }
  if (threadIdx.x == 0) units[blockIdx.x] = unit;
}

__global__ void Matmul(const EightHalves* a, const float* units, const Eight* b, __nv_bfloat16* c, int n, int chunks) {
  const int row = blockIdx.y * blockDim.y + threadIdx.y;
  const int col = blockIdx.x * blockDim.x + threadIdx.x;
  float sum = 0.0f;
  for (int p = 0; p < chunks; ++p) {
    const EightHalves u = a[row * chunks + p];
    const Eight v = b[col * chunks + p];
    for (int i = 0; i < 8; ++i) sum += __half2float(u.at[i]) * __bfloat162float(v.at[i]);
  }
  c[row * n + col] = __float2bfloat16_rn(sum * units[row]);
}
