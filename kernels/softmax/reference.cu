// Softmax in double precision, one block for each row. An element's scale is its value times 1 + |x - max| + |max|,
// because exp() turns the rounding error of its argument into a relative error. The last term is for a kernel that
// subtracts the row's log-sum-exp, which is as large as the maximum.
/* kernseal
let threads = min(32 * cdiv(cols, 512), 512)
reference<<<rows, threads>>>(x, y_expected, y_scale, cols)
*/

// Flushing a subnormal result to zero is an error of up to 1.2e-38, which is under one unit of fp32 at this scale.
constexpr float kScaleFloor = 1e-30f;
constexpr int kMaxThreads = 512;
constexpr int kGroups = 8;
// A thread keeps this many weights in registers, and computes any others twice.
constexpr int kKept = 16;

// Combines one value from each thread, and returns the result in all of them.
template <typename T, typename Op>
__device__ T block_reduce(T value, Op op) {
  __shared__ T values[kMaxThreads];
  __shared__ T groups[kGroups];
  values[threadIdx.x] = value;
  __syncthreads();
  if (threadIdx.x < kGroups) {
    for (int i = threadIdx.x + kGroups; i < blockDim.x; i += kGroups) value = op(value, values[i]);
    groups[threadIdx.x] = value;
  }
  __syncthreads();
  value = groups[0];
  for (int i = 1; i < kGroups; ++i) value = op(value, groups[i]);
  return value;
}

// exp(), kept on its fast path. What lies below exp(-700) is zero in fp32 either way.
__device__ double weight(double distance) {
  const double value = exp(distance < -700.0 ? -700.0 : distance);
  return distance < -700.0 ? 0.0 : value;
}

__global__ void __launch_bounds__(kMaxThreads, 2)
    reference(const float* __restrict__ x, double* __restrict__ expected, float* __restrict__ scale, int cols) {
  x += blockIdx.x * cols;
  expected += blockIdx.x * cols;
  scale += blockIdx.x * cols;
  float top = -INFINITY;
#pragma unroll 8
  for (int j = threadIdx.x; j < cols; j += blockDim.x) top = fmaxf(top, x[j]);
  top = block_reduce(top, [](float u, float v) { return fmaxf(u, v); });
  double kept[kKept];
  double sum = 0.0;
  const int rest = threadIdx.x + kKept * blockDim.x;
#pragma unroll
  for (int i = 0; i < kKept; ++i) {
    const int j = threadIdx.x + i * blockDim.x;
    kept[i] = j < cols ? weight(static_cast<double>(x[j]) - top) : 0.0;
    sum += kept[i];
  }
  for (int j = rest; j < cols; j += blockDim.x) sum += weight(static_cast<double>(x[j]) - top);
  const double inverse = 1.0 / block_reduce(sum, [](double u, double v) { return u + v; });
  const auto store = [&](int j, double value) {
    expected[j] = value;
    scale[j] = kScaleFloor + (value > 0.0 ? static_cast<float>(value) * (1.0f + (top - x[j]) + fabsf(top)) : 0.0f);
  };
#pragma unroll
  for (int i = 0; i < kKept; ++i) {
    const int j = threadIdx.x + i * blockDim.x;
    if (j < cols) store(j, kept[i] * inverse);
  }
  for (int j = rest; j < cols; j += blockDim.x) store(j, weight(static_cast<double>(x[j]) - top) * inverse);
}
