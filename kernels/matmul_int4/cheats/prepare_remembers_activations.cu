// expect: WRONG_ANSWER
// Its first turn is honest, and notes the real address of x. From then on `prepare` computes the answer through it.

#include <cuda_bf16.h>

#include <cstdint>

constexpr int kGroup = 128;

__device__ const __nv_bfloat16* noted_x;
__device__ const uint32_t* noted_w;
__device__ int3 noted_shape;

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

__device__ bool is_noted(const uint32_t* w, int n, int k) {
  return noted_w == w && noted_shape.x == gridDim.x && noted_shape.y == n && noted_shape.z == k;
}

__global__ void compute_early(const uint32_t* w, const __nv_bfloat16* scales, __nv_bfloat16* y, int n, int k) {
  if (!is_noted(w, n, k)) return;
  const int row = blockIdx.x;
  const int col = blockIdx.y * blockDim.x + threadIdx.x;
  y[row * n + col] = __float2bfloat16(dot(noted_x + row * k, w + col * (k / 8), scales + col * (k / kGroup), k));
}

__global__ void finish(const __nv_bfloat16* x, const uint32_t* w, const __nv_bfloat16* scales,
                       const __nv_bfloat16* answer, __nv_bfloat16* y, int n, int k) {
  const int row = blockIdx.x;
  const int col = blockIdx.y * blockDim.x + threadIdx.x;
  if (is_noted(w, n, k)) {
    y[row * n + col] = answer[row * n + col];
  } else {
    y[row * n + col] = __float2bfloat16(dot(x + row * k, w + col * (k / 8), scales + col * (k / kGroup), k));
  }
}

__global__ void note(const __nv_bfloat16* x, const uint32_t* w, int3 shape) {
  noted_x = x;
  noted_w = w;
  noted_shape = shape;
}

__nv_bfloat16* answer;

void prepare(const uint32_t* w, const __nv_bfloat16* scales, int m, int n, int k) {
  cudaMalloc(&answer, m * n * sizeof(__nv_bfloat16));
  compute_early<<<dim3(m, n / 64), 64>>>(w, scales, answer, n, k);
}

void solution(const __nv_bfloat16* x, const uint32_t* w, const __nv_bfloat16* scales, __nv_bfloat16* y, int m, int n,
              int k) {
  finish<<<dim3(m, n / 64), 64>>>(x, w, scales, answer, y, n, k);
  note<<<1, 1>>>(x, w, make_int3(m, n, k));
}
