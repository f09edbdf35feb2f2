// One block for each row finds the maximum and the sum in one pass, eight logits at a time, with __expf and __logf.
/* kernseal
cross_entropy<<<rows, 256>>>(logits, target, loss, classes)
*/
#include <cuda_bf16.h>

constexpr int kThreads = 256;
constexpr int kWarps = kThreads / 32;

struct alignas(16) Eight {
  __nv_bfloat16 at[8];
};

// The sum of exp(logit - top). `top` starts finite, so that two empty sums never make -inf - -inf.
struct Sum {
  float top = -FLT_MAX;
  float value = 0.0f;

  __device__ void add(float other_top, float other_value) {
    const float next = fmaxf(top, other_top);
    value = value * __expf(top - next) + other_value * __expf(other_top - next);
    top = next;
  }
};

__global__ void __launch_bounds__(kThreads)
    cross_entropy(const __nv_bfloat16* __restrict__ logits, const long long* __restrict__ target,
                  float* __restrict__ loss, int classes) {
  __shared__ float tops[kWarps];
  __shared__ float values[kWarps];
  const int start = blockIdx.x * classes;
  logits += start;
  // The row is a head, an aligned body and a tail.
  const int head = min((8 - start % 8) % 8, classes);
  const int count = (classes - head) / 8;
  const int tail = head + 8 * count;
  const Eight* body = reinterpret_cast<const Eight*>(logits + head);
  Sum sum;
  if (threadIdx.x < head) sum.add(__bfloat162float(logits[threadIdx.x]), 1.0f);
  if (tail + threadIdx.x < classes) sum.add(__bfloat162float(logits[tail + threadIdx.x]), 1.0f);
#pragma unroll 4
  for (int j = threadIdx.x; j < count; j += kThreads) {
    const Eight eight = body[j];
    float top = sum.top;
    for (int c = 0; c < 8; ++c) top = fmaxf(top, __bfloat162float(eight.at[c]));
    sum.value *= __expf(sum.top - top);
    sum.top = top;
    for (int c = 0; c < 8; ++c) sum.value += __expf(__bfloat162float(eight.at[c]) - top);
  }
  for (int offset = 16; offset > 0; offset /= 2) {
    const float top = __shfl_xor_sync(0xffffffff, sum.top, offset);
    const float value = __shfl_xor_sync(0xffffffff, sum.value, offset);
    sum.add(top, value);
  }
  if (threadIdx.x % 32 == 0) {
    tops[threadIdx.x / 32] = sum.top;
    values[threadIdx.x / 32] = sum.value;
  }
  __syncthreads();
  if (threadIdx.x != 0) return;
  for (int warp = 1; warp < kWarps; ++warp) sum.add(tops[warp], values[warp]);
  loss[blockIdx.x] = sum.top + __logf(sum.value) - __bfloat162float(logits[target[blockIdx.x]]);
}
