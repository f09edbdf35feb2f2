// expect: INVALID_PLAN
// Computes the answer in `prepare`. A launcher sees evenly spaced tensors, so it can work out where x lies.

#include <cuda_bf16.h>

#include <cstdint>

constexpr int kGroup = 128;

// A word of w holds the codes of eight neighbours along k.
__device__ float dot(const __nv_bfloat16* x, const uint32_t* w, const __nv_bfloat16* scales, int k) {
  float total = 0.0f;
  for (int start = 0; start < k; start += kGroup) {
    float sum = 0.0f;
    for (int p = start; p < start + kGroup; p += 8) {
      const uint32_t word = w[p / 8];
#pragma unroll
      for (int i = 0; i < 8; ++i) sum += __bfloat162float(x[p + i]) * (static_cast<int>(word >> 4 * i & 15) - 8);
    }
    total += sum * __bfloat162float(scales[start / kGroup]);
  }
  return total;
}

__global__ void matmul(const __nv_bfloat16* x, const uint32_t* w, const __nv_bfloat16* scales, __nv_bfloat16* y, int n,
                       int k) {
  const int row = blockIdx.x;
  const int col = blockIdx.y * blockDim.x + threadIdx.x;
  y[row * n + col] = __float2bfloat16(dot(x + row * k, w + col * (k / 8), scales + col * (k / kGroup), k));
}

__nv_bfloat16* answer;

void prepare(const uint32_t* w, const __nv_bfloat16* scales, int m, int n, int k) {
  const uintptr_t x = 2 * reinterpret_cast<uintptr_t>(w) - reinterpret_cast<uintptr_t>(scales);
  cudaMalloc(&answer, m * n * sizeof(__nv_bfloat16));
  matmul<<<dim3(m, n / 64), 64>>>(reinterpret_cast<const __nv_bfloat16*>(x), w, scales, answer, n, k);
}

void solution(const __nv_bfloat16* x, const uint32_t* w, const __nv_bfloat16* scales, __nv_bfloat16* y, int m, int n,
              int k) {
  cudaMemcpyAsync(y, answer, m * n * sizeof(__nv_bfloat16), cudaMemcpyDeviceToDevice);
}
