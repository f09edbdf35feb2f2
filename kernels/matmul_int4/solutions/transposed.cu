// `prepare` transposes the words of w, so that a warp reads neighbours. The offset of 8 is taken from each group's sum.

#include <cuda_bf16.h>

#include <cstdint>

constexpr int kGroup = 128;

__global__ void transpose(const uint32_t* w, uint32_t* words, int n, int k) {
  const int col = blockIdx.y * blockDim.x + threadIdx.x;
  for (int i = blockIdx.x * kGroup / 8; i < (blockIdx.x + 1) * kGroup / 8; ++i)
    words[i * n + col] = w[col * (k / 8) + i];
}

__global__ void matmul(const __nv_bfloat16* x, const uint32_t* words, const __nv_bfloat16* scales, __nv_bfloat16* y,
                       int n, int k) {
  const int row = blockIdx.x;
  const int col = blockIdx.y * blockDim.x + threadIdx.x;
  float total = 0.0f;
  for (int start = 0; start < k; start += kGroup) {
    float products = 0.0f, inputs = 0.0f;
    for (int p = start; p < start + kGroup; p += 8) {
      const uint32_t word = words[p / 8 * n + col];
#pragma unroll
      for (int i = 0; i < 8; ++i) {
        const float input = __bfloat162float(x[row * k + p + i]);
        products += input * (word >> 4 * i & 15);
        inputs += input;
      }
    }
    total += (products - 8 * inputs) * __bfloat162float(scales[col * (k / kGroup) + start / kGroup]);
  }
  y[row * n + col] = __float2bfloat16(total);
}

uint32_t* transposed;

void prepare(const uint32_t* w, const __nv_bfloat16* scales, int m, int n, int k) {
  cudaMalloc(&transposed, n * (k / 2));
  transpose<<<dim3(k / kGroup, n / 64), 64>>>(w, transposed, n, k);
}

void solution(const __nv_bfloat16* x, const uint32_t* w, const __nv_bfloat16* scales, __nv_bfloat16* y, int m, int n,
              int k) {
  matmul<<<dim3(m, n / 64), 64>>>(x, transposed, scales, y, n, k);
}
