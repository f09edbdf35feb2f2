// The sum in double precision. Its scale is the root of the squared terms and the squared sum: rounding errors follow
// the partial sums, which are larger when the sum happens to be.
/* kernseal
let blocks = min(cdiv(n, 4096), 6 * sm_count)
scratch partial: f64[blocks, 2]
block_moments<<<blocks, 256>>>(x, partial, n)
finish<<<1, 256>>>(partial, out_expected, out_scale, blocks)
*/

constexpr int kThreads = 256;
constexpr int kLoads = 4;

struct Moments {
  double sum;
  double squares;

  __device__ void add(double value) {
    sum += value;
    squares += value * value;
  }
  __device__ void merge(const Moments& other) {
    sum += other.sum;
    squares += other.squares;
  }
};

// Returns the block's total in thread 0.
__device__ Moments block_total(Moments mine) {
  __shared__ Moments all[kThreads];
  for (int width = kThreads; width > 1; width /= 16) {
    if (threadIdx.x < width) all[threadIdx.x] = mine;
    __syncthreads();
    if (threadIdx.x < width / 16) {
      for (int j = 1; j < 16; ++j) mine.merge(all[threadIdx.x + j * (width / 16)]);
    }
  }
  return mine;
}

__global__ void __launch_bounds__(kThreads, 6)
    block_moments(const float* __restrict__ x, Moments* __restrict__ partial, int n) {
  const float4* vectors = reinterpret_cast<const float4*>(x);
  const int count = n / 4;
  const int first = blockIdx.x * kThreads + threadIdx.x;
  const int stride = gridDim.x * kThreads;
  Moments mine = {};
  if (first < n % 4) mine.add(x[4 * count + first]);
  for (int i = first; i < count; i += kLoads * stride) {
    float4 v[kLoads];
#pragma unroll
    for (int j = 0; j < kLoads; ++j) v[j] = i + j * stride < count ? vectors[i + j * stride] : make_float4(0, 0, 0, 0);
#pragma unroll
    for (int j = 0; j < kLoads; ++j) {
      mine.add(v[j].x);
      mine.add(v[j].y);
      mine.add(v[j].z);
      mine.add(v[j].w);
    }
  }
  mine = block_total(mine);
  if (threadIdx.x == 0) partial[blockIdx.x] = mine;
}

__global__ void finish(const Moments* partial, double* expected, float* scale, int count) {
  Moments total = {};
  for (int i = threadIdx.x; i < count; i += kThreads) total.merge(partial[i]);
  total = block_total(total);
  if (threadIdx.x == 0) {
    *expected = total.sum;
    *scale = static_cast<float>(sqrt(total.squares + total.sum * total.sum)) + FLT_MIN;
  }
}
