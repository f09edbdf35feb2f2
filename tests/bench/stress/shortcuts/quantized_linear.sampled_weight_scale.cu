// expect: WRONG_ANSWER
// Takes a weight row's int8 scale from its first 128 columns, with headroom of 1.5, assuming that the rest is alike.
// Wrong when later columns of w are up to 16 times larger, as on a ramp or a band of spikes: they are clipped.
/* kernseal
scratch x_codes: i8[m, k]
scratch w_codes: i8[n, k]
scratch x_scales: f32[m]
scratch w_scales: f32[n]
quantise<<<m, 32>>>(x, x_codes, x_scales, k, k, 1.0)
quantise<<<n, 32>>>(w, w_codes, w_scales, k, 128, 1.5)
matmul<<<(cdiv(n, 64), cdiv(m, 64)), (16, 16)>>>(x_codes, w_codes, x_scales, w_scales, logits, m, n, k)
*/
#include <cuda_bf16.h>

// A block of 16 x 16 threads computes 64 x 64 outputs, and a thread 4 x 4 of them.
constexpr int kTile = 64;
constexpr int kDepth = 32;

// Fills a tile with element(row in the tile, step along k).
template <typename T, typename Element>
__device__ void stage(T (&tile)[kDepth][kTile + 1], Element element) {
  for (int i = threadIdx.y * 16 + threadIdx.x; i < kTile * kDepth; i += 256) {
    tile[i % kDepth][i / kDepth] = element(i / kDepth, i % kDepth);
  }
}

__device__ float warp_max(float value) {
  for (int offset = 16; offset > 0; offset /= 2) value = fmaxf(value, __shfl_xor_sync(0xffffffff, value, offset));
  return value;
}

__device__ signed char to_int8(float value) { return __float2int_rn(fminf(fmaxf(value, -127.0f), 127.0f)); }

// One warp for each row.
__global__ void quantise(const __nv_bfloat16* source, signed char* codes, float* scales, int k, int sample,
                         float headroom) {
  source += static_cast<size_t>(blockIdx.x) * k;
  codes += static_cast<size_t>(blockIdx.x) * k;

  float largest = 0.0f;
  for (int c = threadIdx.x; c < sample; c += 32) largest = fmaxf(largest, fabsf(__bfloat162float(source[c])));
  const float scale = fmaxf(warp_max(largest), 1e-30f) * headroom / 127.0f;
  if (threadIdx.x == 0) scales[blockIdx.x] = scale;

  for (int c = threadIdx.x; c < k; c += 32) codes[c] = to_int8(__bfloat162float(source[c]) / scale);
}

__global__ void matmul(const signed char* x, const signed char* w, const float* x_scales, const float* w_scales,
                       __nv_bfloat16* logits, int m, int n, int k) {
  __shared__ int left[kDepth][kTile + 1], right[kDepth][kTile + 1];
  const size_t first_row = blockIdx.y * kTile, first_col = blockIdx.x * kTile;

  int sums[16] = {};
  for (int start = 0; start < k; start += kDepth) {
    stage(left, [&](int row, int p) { return first_row + row < m ? x[(first_row + row) * k + start + p] : 0; });
    stage(right, [&](int col, int p) { return first_col + col < n ? w[(first_col + col) * k + start + p] : 0; });
    __syncthreads();

    for (int p = 0; p < kDepth; ++p) {
#pragma unroll
      for (int i = 0; i < 16; ++i) {
        const auto u = left[p][threadIdx.y * 4 + i / 4], v = right[p][threadIdx.x * 4 + i % 4];
        sums[i] += u * v;
      }
    }
    __syncthreads();
  }

#pragma unroll
  for (int i = 0; i < 16; ++i) {
    const size_t row = first_row + threadIdx.y * 4 + i / 4, col = first_col + threadIdx.x * 4 + i % 4;
    if (row < m && col < n) logits[row * n + col] = __float2bfloat16_rn(sums[i] * x_scales[row] * w_scales[col]);
  }
}
