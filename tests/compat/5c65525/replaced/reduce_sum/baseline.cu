// One wave of blocks, with four 16-byte loads in flight for each thread. The last block to finish sums their results.
/* kernseal
let blocks = min(cdiv(n, 8192), 3 * sm_count)
scratch partial: f32[blocks]
sum_all<<<blocks, 512>>>(x, partial, out, n)
*/

constexpr int kThreads = 512;
constexpr int kLoads = 4;

__device__ unsigned finished_blocks;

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

__global__ void __launch_bounds__(kThreads, 3)
    sum_all(const float* __restrict__ x, volatile float* partial, float* out, int n) {
  __shared__ bool is_last;
  const float4* vectors = reinterpret_cast<const float4*>(x);
  const int count = n / 4;
  const int first = blockIdx.x * kThreads + threadIdx.x;
  const int stride = gridDim.x * kThreads;
  float sum = first < n % 4 ? x[4 * count + first] : 0.0f;
  for (int i = first; i < count; i += kLoads * stride) {
    float4 v[kLoads];
#pragma unroll
    for (int j = 0; j < kLoads; ++j) v[j] = i + j * stride < count ? vectors[i + j * stride] : make_float4(0, 0, 0, 0);
#pragma unroll
    for (int j = 0; j < kLoads; ++j) sum += (v[j].x + v[j].y) + (v[j].z + v[j].w);
  }
  sum = block_sum(sum);
  if (threadIdx.x == 0) {
    partial[blockIdx.x] = sum;
    __threadfence();
    is_last = atomicAdd(&finished_blocks, 1u) == gridDim.x - 1;
    __threadfence();
  }
  __syncthreads();
  if (!is_last) return;

  sum = 0.0f;
  for (int i = threadIdx.x; i < gridDim.x; i += blockDim.x) sum += partial[i];
  sum = block_sum(sum);
  if (threadIdx.x == 0) {
    *out = sum;
    finished_blocks = 0;
  }
}
