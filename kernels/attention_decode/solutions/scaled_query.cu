// Folds the scale into q once, and rounds that to bf16, as a kernel on tensor cores may. The probabilities are rounded
// to bf16 too. One warp has each query, and takes 32 keys at a time, one in each lane.
/* kernseal
attention<<<batch * kv_heads * group, 32>>>(q, k, v, o, group, seq)
*/
#include <cuda_bf16.h>

constexpr int kWidth = 128;
constexpr float kScale = 0.12751743f;  // log2(e) / sqrt(128), for powers of two

__device__ float rounded(float value) { return __bfloat162float(__float2bfloat16_rn(value)); }

__global__ void attention(const __nv_bfloat16* q, const __nv_bfloat16* k, const __nv_bfloat16* v, __nv_bfloat16* o,
                          int group, int keys) {
  __shared__ float query[kWidth];
  __shared__ float scores[32];
  const int lane = threadIdx.x;
  const size_t first_key = blockIdx.x / group * keys;
  k += first_key * kWidth;
  v += first_key * kWidth;
  for (int c = lane; c < kWidth; c += 32) query[c] = rounded(__bfloat162float(q[blockIdx.x * kWidth + c]) * kScale);

  float top = -INFINITY;
  float sum = 0.0f;
  float result[4] = {};
  for (int start = 0; start < keys; start += 32) {
    const int count = min(32, keys - start);
    __syncwarp();
    if (lane < count) {
      float dot = 0.0f;
      for (int c = 0; c < kWidth; ++c) dot += query[c] * __bfloat162float(k[(start + lane) * kWidth + c]);
      scores[lane] = dot;
    }
    __syncwarp();

    float next_top = top;
    for (int j = 0; j < count; ++j) next_top = fmaxf(next_top, scores[j]);
    const float decay = exp2f(top - next_top);
    top = next_top;
    sum *= decay;
    for (int c = 0; c < 4; ++c) result[c] *= decay;

    for (int j = 0; j < count; ++j) {
      const float p = exp2f(scores[j] - top);
      sum += p;
      for (int c = 0; c < 4; ++c) result[c] += rounded(p) * __bfloat162float(v[(start + j) * kWidth + 32 * c + lane]);
    }
  }

  for (int c = 0; c < 4; ++c) o[blockIdx.x * kWidth + 32 * c + lane] = __float2bfloat16_rn(result[c] / sum);
}
