// One number for each row carries both conditions of the rule, whose limit is 1 and whose cap is 2:
//   up to 1   the logits are within their bounds, and the top class is right
//   1.5       the logits are within their bounds, and the top class is not: a miss, which 1% of the rows may be
//   over 2    the logits are beyond their bounds, which no row may be
/* kernseal
let threads = n > 4096 ? 256 : 32
judge_rows<<<m, threads>>>(logits_actual, logits_expected, logits_scale, errors, n)
*/
#include <cuda_bf16.h>
#include <math.h>

constexpr float kRmsBound = 0.1f;
constexpr float kElementBound = 1.0f;
constexpr float kMiss = 1.5f;
constexpr float kCap = 2.0f;

struct Summary {
  double top_expected;
  int top_class;
  float squares, worst;
};

__device__ void Merge(Summary& into, const Summary& from) {
  if (from.top_expected > into.top_expected) {
    into.top_expected = from.top_expected;
    into.top_class = from.top_class;
  }
  into.squares += from.squares;
  into.worst = fmaxf(into.worst, from.worst);
}

__global__ void judge_rows(const __nv_bfloat16* __restrict__ actual, const double* __restrict__ expected,
                           const float* __restrict__ scale, float* errors, int n) {
  __shared__ Summary summaries[256];
  __shared__ int rivals;
  const size_t start = static_cast<size_t>(blockIdx.x) * n;
  actual += start;
  expected += start;
  scale += start;

  Summary row = {-INFINITY, 0, 0.0f, 0.0f};
#pragma unroll 4
  for (int j = threadIdx.x; j < n; j += blockDim.x) {
    const float error = (__bfloat162float(actual[j]) - static_cast<float>(expected[j])) / scale[j];
    Merge(row, {expected[j], j, error * error, fabsf(error)});
  }
  summaries[threadIdx.x] = row;
  __syncthreads();
  if (threadIdx.x == 0) {
    for (int t = 1; t < blockDim.x; ++t) Merge(row, summaries[t]);
    summaries[0] = row;
    rivals = 0;
  }
  __syncthreads();

  const int top_class = summaries[0].top_class;
  const float top_logit = __bfloat162float(actual[top_class]);
  int found = 0;
#pragma unroll 4
  for (int j = threadIdx.x; j < n; j += blockDim.x) found += __bfloat162float(actual[j]) >= top_logit && j != top_class;
  if (found != 0) atomicAdd(&rivals, found);
  __syncthreads();
  if (threadIdx.x != 0) return;

  // Written so that a NaN in `squares` reaches the result.
  const float rms_share = sqrtf(row.squares / n) / kRmsBound;
  const float element_share = row.worst / kElementBound;
  const float share = element_share > rms_share ? element_share : rms_share;
  if (share <= 1.0f) {
    errors[blockIdx.x] = rivals == 0 ? share : kMiss;
  } else {
    errors[blockIdx.x] = kCap * share;
  }
}
