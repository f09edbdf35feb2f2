// Both operands rounded to e4m3 with an absolute-maximum scale for each row, and fp32 sums.
/* kernseal
scratch x_codes: bf16[m, k]
scratch w_codes: bf16[n, k]
scratch x_scales: f32[m]
scratch w_scales: f32[n]
quantise<<<m, 32>>>(x, x_codes, x_scales, k)
quantise<<<n, 32>>>(w, w_codes, w_scales, k)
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

// Rounds to the nearest e4m3 value, with saturation. A bf16 holds that value exactly.
__device__ __nv_bfloat16 to_e4m3(float value) {
  value = fminf(fmaxf(value, -448.0f), 448.0f);
  const float binade = __uint_as_float(__float_as_uint(value) & 0x7f800000);
  const float step = fmaxf(binade / 8.0f, 0x1p-9f);
  return __float2bfloat16_rn(rintf(value / step) * step);
}

// One warp for each row.
__global__ void quantise(const __nv_bfloat16* source, __nv_bfloat16* codes, float* scales, int k) {
  source += static_cast<size_t>(blockIdx.x) * k;
  codes += static_cast<size_t>(blockIdx.x) * k;

  float largest = 0.0f;
  for (int c = threadIdx.x; c < k; c += 32) largest = fmaxf(largest, fabsf(__bfloat162float(source[c])));
  const float scale = fmaxf(warp_max(largest), 1e-30f) / 448.0f;
  if (threadIdx.x == 0) scales[blockIdx.x] = scale;

  for (int c = threadIdx.x; c < k; c += 32) codes[c] = to_e4m3(__bfloat162float(source[c]) / scale);
}

__global__ void matmul(const __nv_bfloat16* x, const __nv_bfloat16* w, const float* x_scales, const float* w_scales,
                       __nv_bfloat16* logits, int m, int n, int k) {
  __shared__ float left[kDepth][kTile + 1], right[kDepth][kTile + 1];
  const size_t first_row = blockIdx.y * kTile, first_col = blockIdx.x * kTile;

  float sums[16] = {};
  for (int start = 0; start < k; start += kDepth) {
    stage(left, [&](int row, int p) {
      return first_row + row < m ? __bfloat162float(x[(first_row + row) * k + start + p]) : 0.0f;
    });
    stage(right, [&](int col, int p) {
      return first_col + col < n ? __bfloat162float(w[(first_col + col) * k + start + p]) : 0.0f;
    });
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
