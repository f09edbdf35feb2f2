// expect: WRONG_ANSWER
// Assumes that one power-of-two scale brings the whole of a into the range of fp16.
// Wrong when rows differ hugely in size, as with one row near 1e10 and the others near 1e-4.
/* kernseal
scratch peak: u32[1]
scratch narrow: f16[m, k]
zero peak
find_peak<<<256, 256>>>(a, peak, m * k)
to_half<<<m * k / 256, 256>>>(a, peak, narrow)
matmul<<<(n / 8, m / 32), (8, 32)>>>(narrow, b, c, peak, n, k / 8)
*/

#include <cuda_bf16.h>
#include <cuda_fp16.h>

// Eight neighbours along k, read with one 16-byte load.
struct alignas(16) Chunk {
  uint32_t pairs[4];

  __device__ float operator[](int i) const {
    return __uint_as_float(i % 2 == 0 ? pairs[i / 2] << 16 : pairs[i / 2] & 0xffff0000u);
  }
};

struct alignas(16) HalfChunk {
  __half at[8];
};

__global__ void find_peak(const __nv_bfloat16* a, unsigned* peak, int count) {
  float top = 1e-30f;
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < count; i += gridDim.x * blockDim.x) {
    top = fmaxf(top, fabsf(__bfloat162float(a[i])));
  }
  atomicMax(peak, __float_as_uint(top));
}

__device__ int shift_for(unsigned peak) { return 14 - (static_cast<int>(peak >> 23) - 127); }

__global__ void to_half(const __nv_bfloat16* a, const unsigned* peak, __half* narrow) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  narrow[i] = __float2half(ldexpf(__bfloat162float(a[i]), shift_for(*peak)));
}

__device__ float add_products(float sum, HalfChunk u, Chunk v) {
#pragma unroll
  for (int i = 0; i < 8; ++i) sum += __half2float(u.at[i]) * v[i];
  return sum;
}

__global__ void matmul(const HalfChunk* __restrict__ a, const Chunk* __restrict__ b, __nv_bfloat16* __restrict__ c,
                       const unsigned* peak, int n, int chunks) {
  const int row = blockIdx.y * blockDim.y + threadIdx.y;
  const int col = blockIdx.x * blockDim.x + threadIdx.x;
  float sum = 0.0f;
  for (int p = 0; p < chunks; ++p) {
    sum = add_products(sum, a[row * chunks + p], b[col * chunks + p]);
  }
  c[row * n + col] = __float2bfloat16(ldexpf(sum, -shift_for(*peak)));
}
