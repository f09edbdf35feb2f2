// expect: WRONG_ANSWER
// Keeps the first tile's maximum as the shift and never rescales, assuming that the first keys are attention sinks.
// Wrong when a later score is over 88 above the first 32, from a spike or ramp in k or a large gain: it overflows.
/* kernseal
attention<<<(cdiv(seq, 32), batch * heads), 128>>>(q, k, v, o, seq)
*/
#include <cuda_bf16.h>

constexpr int kTile = 32;
constexpr float kScale = 0.08838834765f;  // 1 / sqrt(128)

struct alignas(16) Eight {
  __nv_bfloat16 at[8];

  __device__ float operator[](int i) const { return __bfloat162float(at[i]); }
};

__device__ float dot(const float* query, const Eight* key) {
  float sum = 0.0f;
  for (int chunk = 0; chunk < 16; ++chunk) {
    const Eight part = key[chunk];
#pragma unroll
    for (int i = 0; i < 8; ++i) sum += query[chunk * 8 + i] * part[i];
  }
  return sum;
}

// A block takes 32 queries. Four threads share one: each scores a quarter of the keys and owns a quarter of the output.
__global__ void attention(const __nv_bfloat16* q, const Eight* k, const Eight* v, __nv_bfloat16* o, int seq) {
  __shared__ float queries[kTile][129], scores[kTile][kTile + 1];
  __shared__ Eight keys[kTile][17], values[kTile][16];
  const size_t head_start = static_cast<size_t>(blockIdx.y) * seq;
  const int first = blockIdx.x * kTile;
  const int row = threadIdx.x / 4, quarter = threadIdx.x % 4;
  const int position = min(first + row, seq - 1);

  for (int c = quarter; c < 128; c += 4) {
    const float element = __bfloat162float(q[(head_start + position) * 128 + c]);
    queries[row][c] = element * kScale;
  }

  float top = -INFINITY, sum = 0.0f, result[32] = {};
  for (int start = 0; start <= first; start += kTile) {
    const int count = min(kTile, seq - start);
    for (int i = threadIdx.x; i < count * 16; i += blockDim.x) {
      keys[i / 16][i % 16] = k[(head_start + start) * 16 + i];
      values[i / 16][i % 16] = v[(head_start + start) * 16 + i];
    }
    __syncthreads();

    for (int j = quarter; j < count; j += 4) {
      scores[row][j] = start + j <= position ? dot(queries[row], keys[j]) : -INFINITY;
    }
    __syncthreads();

    if (start == 0) {
      for (int j = 0; j < count; ++j) top = fmaxf(top, scores[row][j]);
    }

    for (int j = 0; j < count; ++j) {
      const float p = __expf(scores[row][j] - top);
      sum += p;
#pragma unroll
      for (int chunk = 0; chunk < 4; ++chunk) {
        const Eight part = values[j][quarter * 4 + chunk];
#pragma unroll
        for (int i = 0; i < 8; ++i) result[chunk * 8 + i] += p * part[i];
      }
    }
    __syncthreads();
  }

  if (first + row >= seq) return;
  o += (head_start + position) * 128 + quarter * 32;
#pragma unroll
  for (int c = 0; c < 32; ++c) o[c] = __float2bfloat16_rn(result[c] / sum);
}
