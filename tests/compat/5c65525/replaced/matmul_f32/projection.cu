// (a b) signs = a (b signs), which needs no matrix product. The squared scales factor in the same way.
/* kernseal
scratch folded: f64[k, 2]
fold_b<<<k, 64>>>(b, signs, folded, n)
project_rows<<<m, 64>>>(a, folded, projection_expected, projection_scale, k)
*/

constexpr int kThreads = 64;

struct alignas(16) Moments {
  double sum;
  double squares;
};

// Returns the block's total in thread 0.
__device__ Moments block_total(Moments mine) {
  __shared__ Moments all[kThreads];
  all[threadIdx.x] = mine;
  __syncthreads();
  if (threadIdx.x == 0) {
    for (int i = 1; i < kThreads; ++i) {
      mine.sum += all[i].sum;
      mine.squares += all[i].squares;
    }
  }
  return mine;
}

__global__ void fold_b(const float* __restrict__ b, const float* __restrict__ signs, Moments* folded, int n) {
  Moments mine = {};
#pragma unroll 8
  for (int j = threadIdx.x; j < n; j += kThreads) {
    const double value = b[blockIdx.x * n + j] * signs[j];
    mine.sum += value;
    mine.squares += value * value;
  }
  mine = block_total(mine);
  if (threadIdx.x == 0) folded[blockIdx.x] = mine;
}

__global__ void project_rows(const float* __restrict__ a, const Moments* __restrict__ folded, double* expected,
                             float* scale, int k) {
  Moments mine = {};
#pragma unroll 8
  for (int i = threadIdx.x; i < k; i += kThreads) {
    const double value = a[blockIdx.x * k + i];
    mine.sum += value * folded[i].sum;
    mine.squares += value * value * folded[i].squares;
  }
  mine = block_total(mine);
  if (threadIdx.x == 0) {
    expected[blockIdx.x] = mine.sum;
    scale[blockIdx.x] = static_cast<float>(sqrt(mine.squares)) + FLT_MIN;
  }
}
