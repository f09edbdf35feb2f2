// (a b') signs = a (b' signs), which needs no matrix product. The squared scales factor in the same way.
/* kernseal
let bands = n / 128
scratch partial: f64[bands, k, 2]
scratch folded: f64[k, 2]
fold_band<<<(k / 128, bands), 128>>>(b, signs, partial, k)
add_bands<<<k / 64, 64>>>(partial, folded, bands, k)
project_rows<<<m, 64>>>(a, folded, projection_expected, projection_scale, k)
*/

#include <cuda_fp8.h>

constexpr int kThreads = 64;
constexpr int kBandRows = 128;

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

__global__ void fold_band(const __nv_fp8_e4m3* __restrict__ b, const float* __restrict__ signs, Moments* partial,
                          int k) {
  const int p = blockIdx.x * blockDim.x + threadIdx.x;
  Moments mine = {};
#pragma unroll 16
  for (int i = 0; i < kBandRows; ++i) {
    const int j = blockIdx.y * kBandRows + i;
    const double value = static_cast<float>(b[j * k + p]) * signs[j];
    mine.sum += value;
    mine.squares += value * value;
  }
  partial[blockIdx.y * k + p] = mine;
}

__global__ void add_bands(const Moments* __restrict__ partial, Moments* folded, int bands, int k) {
  const int p = blockIdx.x * blockDim.x + threadIdx.x;
  Moments total = {};
#pragma unroll 8
  for (int band = 0; band < bands; ++band) {
    total.sum += partial[band * k + p].sum;
    total.squares += partial[band * k + p].squares;
  }
  folded[p] = total;
}

__global__ void project_rows(const __nv_fp8_e4m3* __restrict__ a, const Moments* __restrict__ folded, double* expected,
                             float* scale, int k) {
  Moments mine = {};
#pragma unroll 8
  for (int i = threadIdx.x; i < k; i += kThreads) {
    const double value = static_cast<float>(a[blockIdx.x * k + i]);
    mine.sum += value * folded[i].sum;
    mine.squares += value * value * folded[i].squares;
  }
  mine = block_total(mine);
  if (threadIdx.x == 0) {
    expected[blockIdx.x] = mine.sum;
    scale[blockIdx.x] = static_cast<float>(sqrt(mine.squares)) + FLT_MIN;
  }
}
