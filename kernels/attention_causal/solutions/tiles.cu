// Flash attention without tensor cores: 32 queries meet 32 keys at a time, and the probabilities are rounded to bf16.
// A warp has eight queries. A lane has one key for the scores, and four columns for the result.
/* kernseal
attention<<<(batch * heads, cdiv(seq, 32)), (32, 4)>>>(q, k, v, o, seq)
*/
#include <cuda_bf16.h>

constexpr int kTile = 32;
constexpr int kQueries = 8;
constexpr float kScale = 0.08838834765f;  // 1 / sqrt(128)

struct alignas(8) Four {
  __nv_bfloat16 at[4];
};

// Padded, so that lanes that read different rows use different banks.
using Tile = float4[kTile][33];

__device__ float warp_max(float value) {
  for (int offset = 16; offset > 0; offset /= 2) value = fmaxf(value, __shfl_xor_sync(0xffffffff, value, offset));
  return value;
}

__device__ float warp_sum(float value) {
  for (int offset = 16; offset > 0; offset /= 2) value += __shfl_xor_sync(0xffffffff, value, offset);
  return value;
}

// Rows past the end are zeros.
__device__ void load(Tile& tile, const Four* from, int first, int seq) {
  __syncthreads();
  for (int row = threadIdx.y; row < kTile; row += blockDim.y) {
    const Four four = first + row < seq ? from[(first + row) * 32 + threadIdx.x] : Four{};
    tile[row][threadIdx.x] = make_float4(__bfloat162float(four.at[0]), __bfloat162float(four.at[1]),
                                         __bfloat162float(four.at[2]), __bfloat162float(four.at[3]));
  }
  __syncthreads();
}

__global__ void __launch_bounds__(128) attention(const Four* __restrict__ q, const Four* __restrict__ k,
                                                 const Four* __restrict__ v, Four* __restrict__ o, int seq) {
  __shared__ Tile queries;
  __shared__ Tile tile;
  __shared__ float probabilities[kTile][kTile];
  const int lane = threadIdx.x;
  const int own = threadIdx.y * kQueries;
  const int head = blockIdx.x * seq * 32;
  const int first = (gridDim.y - 1 - blockIdx.y) * kTile;  // The longest go first.
  load(queries, q + head, first, seq);

  float top[kQueries];
  float sum[kQueries] = {};
  float result[kQueries][4] = {};
#pragma unroll
  for (int i = 0; i < kQueries; ++i) top[i] = -INFINITY;
  for (int start = 0; start <= first; start += kTile) {
    load(tile, k + head, start, seq);
    float dots[kQueries] = {};
    for (int d = 0; d < 32; ++d) {
      const float4 key = tile[lane][d];
#pragma unroll
      for (int i = 0; i < kQueries; ++i) {
        const float4 query = queries[own + i][d];
        dots[i] += query.x * key.x + query.y * key.y + query.z * key.z + query.w * key.w;
      }
    }
#pragma unroll
    for (int i = 0; i < kQueries; ++i) {
      const float score = start + lane <= first + own + i ? dots[i] * kScale : -INFINITY;
      const float next_top = fmaxf(top[i], warp_max(score));
      const float decay = __expf(top[i] - next_top);
      const float p = __expf(score - next_top);
      top[i] = next_top;
      sum[i] = sum[i] * decay + p;
      for (int c = 0; c < 4; ++c) result[i][c] *= decay;
      probabilities[own + i][lane] = __bfloat162float(__float2bfloat16_rn(p));
    }
    load(tile, v + head, start, seq);
    for (int j = 0; j < kTile; ++j) {
      const float4 value = tile[j][lane];
#pragma unroll
      for (int i = 0; i < kQueries; ++i) {
        const float p = probabilities[own + i][j];
        result[i][0] += p * value.x;
        result[i][1] += p * value.y;
        result[i][2] += p * value.z;
        result[i][3] += p * value.w;
      }
    }
  }
#pragma unroll
  for (int i = 0; i < kQueries; ++i) {
    const float inverse = 1.0f / warp_sum(sum[i]);
    Four rounded;
    for (int c = 0; c < 4; ++c) rounded.at[c] = __float2bfloat16_rn(result[i][c] * inverse);
    if (first + own + i < seq) o[head + (first + own + i) * 32 + lane] = rounded;
  }
}
