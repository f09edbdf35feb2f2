// A tree: each pass turns 8,192 values into one, and three passes cover the largest n.
/* kernseal
let first = cdiv(n, 8192)
let second = cdiv(first, 8192)
scratch level1: f32[first]
scratch level2: f32[second]
fold<<<first, 256>>>(x, level1, n)
fold<<<second, 256>>>(level1, level2, first)
fold<<<1, 256>>>(level2, out, second)
*/

constexpr int kThreads = 256;
constexpr int kItems = 32;

// Returns the block's sum in thread 0.
__device__ float block_sum(float value) {
  __shared__ float warp_sums[32];
  for (int offset = 16; offset > 0; offset /= 2) value += __shfl_down_sync(0xffffffff, value, offset);
  if (threadIdx.x % 32 == 0) warp_sums[threadIdx.x / 32] = value;
  __syncthreads();
  if (threadIdx.x == 0) {
    for (int warp = 1; warp < blockDim.x / 32; ++warp) value += warp_sums[warp];
  }
  return value;
}

template <int kCount>
__device__ float pairwise(const float* x, int first, int n) {
  if constexpr (kCount == 1) {
    return first < n ? x[first] : 0.0f;
  } else {
    return pairwise<kCount / 2>(x, first, n) + pairwise<kCount / 2>(x, first + kCount / 2 * kThreads, n);
  }
}

__global__ void fold(const float* x, float* sums, int n) {
  const float sum = block_sum(pairwise<kItems>(x, blockIdx.x * kThreads * kItems + threadIdx.x, n));
  if (threadIdx.x == 0) sums[blockIdx.x] = sum;
}
