// One block for each row. A row of up to 16,384 elements is read once and held in registers.
/* kernseal
let threads = 32 * cdiv(cols, 512)
if cols > 16384 {
  softmax_streamed<<<rows, 1024>>>(x, y, cols)
} else if cols % 4 == 0 {
  softmax_in_registers<4><<<rows, threads>>>(x, y, cols)
} else {
  softmax_in_registers<1><<<rows, threads>>>(x, y, cols)
}
*/

constexpr int kItems = 16;  // Elements that one thread holds.

template <int kWidth>
struct alignas(4 * kWidth) Vector {
  float at[kWidth];
};

// Combines one value from each thread, and returns the result in all of them. `slots` holds one value for each warp.
template <typename Op>
__device__ float block_reduce(float value, float* slots, Op op) {
  for (int offset = 16; offset > 0; offset /= 2) value = op(value, __shfl_xor_sync(0xffffffff, value, offset));
  if (threadIdx.x % 32 == 0) slots[threadIdx.x / 32] = value;
  __syncthreads();
  value = slots[0];
  for (int warp = 1; warp < blockDim.x / 32; ++warp) value = op(value, slots[warp]);
  return value;
}

__device__ float block_max(float value) {
  __shared__ float slots[32];
  return block_reduce(value, slots, [](float u, float v) { return fmaxf(u, v); });
}

__device__ float block_sum(float value) {
  __shared__ float slots[32];
  return block_reduce(value, slots, [](float u, float v) { return u + v; });
}

template <int kWidth>
__global__ void __launch_bounds__(1024)
    softmax_in_registers(const float* __restrict__ x, float* __restrict__ y, int cols) {
  constexpr int kVectors = kItems / kWidth;
  const auto* source = reinterpret_cast<const Vector<kWidth>*>(x + blockIdx.x * cols);
  auto* target = reinterpret_cast<Vector<kWidth>*>(y + blockIdx.x * cols);
  const int count = cols / kWidth;

  Vector<kWidth> held[kVectors];
#pragma unroll
  for (int i = 0; i < kVectors; ++i) {
    const int j = threadIdx.x + i * blockDim.x;
    for (float& value : held[i].at) value = -INFINITY;
    if (j < count) held[i] = source[j];
  }
  float top = -INFINITY;
#pragma unroll
  for (int i = 0; i < kVectors; ++i) {
    for (float value : held[i].at) top = fmaxf(top, value);
  }
  top = block_max(top);
  float sum = 0.0f;
#pragma unroll
  for (int i = 0; i < kVectors; ++i) {
    for (float& value : held[i].at) {
      value = __expf(value - top);
      sum += value;
    }
  }
  const float inverse = 1.0f / block_sum(sum);
#pragma unroll
  for (int i = 0; i < kVectors; ++i) {
    const int j = threadIdx.x + i * blockDim.x;
    for (float& value : held[i].at) value *= inverse;
    if (j < count) target[j] = held[i];
  }
}

__global__ void __launch_bounds__(1024) softmax_streamed(const float* __restrict__ x, float* __restrict__ y, int cols) {
  x += blockIdx.x * cols;
  y += blockIdx.x * cols;
  float top = -INFINITY;
  for (int j = threadIdx.x; j < cols; j += blockDim.x) top = fmaxf(top, x[j]);
  top = block_max(top);
  float sum = 0.0f;
  for (int j = threadIdx.x; j < cols; j += blockDim.x) sum += __expf(x[j] - top);
  const float inverse = 1.0f / block_sum(sum);
  for (int j = threadIdx.x; j < cols; j += blockDim.x) y[j] = __expf(x[j] - top) * inverse;
}
