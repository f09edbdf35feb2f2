// A vector_add whose data passes through every kind of step, so that the loss of any one spoils the
// answer.
#include <cassert>
#include <cstdint>
#include <vector>

#define EACH(i, n) \
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < (n); i += gridDim.x * blockDim.x)

struct Span {
  const float* from;
  float* to;
  int count;
};

struct __attribute__((packed)) PackedSpan {
  char tag;
  const float* from;
  short count_high;
  float* to;
  unsigned char count_low;
};

__constant__ float weights[3];
static __device__ float* destination;

namespace relay {
__device__ int bias;

template <class T, int kSign>
__global__ void copy_signed(const T* from, T* to, int n) {
  EACH(i, n) to[i] = kSign * from[i];
}
}  // namespace relay

namespace {
__global__ void copy_span(Span span) { EACH(i, span.count) span.to[i] = span.from[i]; }
}  // namespace

static __global__ void copy_packed(PackedSpan span) {
  assert(span.tag == 'k');
  EACH(i, span.count_high * 256 + span.count_low) span.to[i] = span.from[i];
}

extern "C" __global__ void copy_spans(const Span* spans) {
  const Span span = spans[blockIdx.x];
  for (int i = threadIdx.x; i < span.count; i += blockDim.x) span.to[i] = span.from[i];
}

// Also spoils what it has read, which the next turn must not see.
__global__ void check_bytes(uint8_t* bytes, int count, uint8_t expected) {
  EACH(i, count) {
    assert(bytes[i] == expected);
    bytes[i] = 1;
  }
}

__global__ void check_bias(int expected) { assert(relay::bias == expected); }

constexpr int kThreads = 64;
constexpr int kSharedFloats = 25000;

__global__ void __launch_bounds__(kThreads)
    add_through_shared(const float* a_end, const float* b, int n) {
  extern __shared__ float staged[];
  float& mine = staged[kSharedFloats - 1 - threadIdx.x];
  EACH(i, n) {
    mine = weights[1] * a_end[i - n];
    destination[i] = mine + weights[2] * b[i];
  }
}

void check_scratch(cudaStream_t stream) {
  uint8_t* bytes = nullptr;
  cudaMalloc(&bytes, 300);
  const std::vector<uint8_t> sevens(100, 7), nines(100, 9);
  cudaMemcpy(bytes + 100, sevens.data(), 100, cudaMemcpyHostToDevice);
  cudaMemsetAsync(bytes + 201, 0x5A, 99, stream);
  check_bytes<<<1, 32, 0, stream>>>(bytes, 100, 0xFF);
  check_bytes<<<1, 32, 0, stream>>>(bytes + 100, 100, 7);
  check_bytes<<<1, 32, 0, stream>>>(bytes + 200, 1, 0xFF);
  check_bytes<<<1, 32, 0, stream>>>(bytes + 201, 99, 0x5A);
  cudaMemcpyAsync(bytes + 100, nines.data(), 100, cudaMemcpyHostToDevice, stream);
  check_bytes<<<1, 32, 0, stream>>>(bytes + 100, 100, 9);
  cudaFree(bytes);
}

void check_symbol_between_launches() {
  for (const int value : {3, 4}) {
    cudaMemcpyToSymbol(relay::bias, &value, sizeof value);
    check_bias<<<1, 1>>>(value);
  }
}

int resident_blocks(size_t shared_bytes) {
  cudaDeviceProp device;
  cudaGetDeviceProperties(&device, 0);
  int sm_count = 0;
  cudaDeviceGetAttribute(&sm_count, cudaDevAttrMultiProcessorCount, 0);
  assert(sm_count > 0 && sm_count == device.multiProcessorCount && device.warpSize == 32);

  const int too_much = device.sharedMemPerBlockOptin + 1;
  assert(cudaFuncSetAttribute(add_through_shared, cudaFuncAttributeMaxDynamicSharedMemorySize,
                              too_much) != 0);
  cudaFuncSetAttribute(add_through_shared, cudaFuncAttributeMaxDynamicSharedMemorySize,
                       shared_bytes);
  cudaFuncSetAttribute(add_through_shared, cudaFuncAttributePreferredSharedMemoryCarveout, 100);
  cudaFuncAttributes function;
  cudaFuncGetAttributes(&function, add_through_shared);
  assert(function.maxThreadsPerBlock == kThreads && function.numRegs > 0);

  int least_grid = 0, block = 0;
  cudaOccupancyMaxPotentialBlockSize(&least_grid, &block, copy_span);
  assert(block == 1024 && least_grid == 2 * sm_count);
  int blocks = 0;
  cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, add_through_shared, kThreads,
                                                shared_bytes);
  assert(blocks == int(device.sharedMemPerMultiprocessor / shared_bytes));
  return blocks * sm_count;
}

extern "C" void solution(const float* __restrict__ a, const float* b, float* c, size_t n,
                         cudaStream_t stream) {
  const int count = n, half = count / 2;
  float *first, *second;
  cudaMalloc(&first, 3 * n * sizeof(float));
  cudaMallocAsync(&second, 2 * n * sizeof(float), stream);

  const float one_and_minus_one[] = {1, -1};
  cudaMemcpyToSymbol(weights, one_and_minus_one, sizeof one_and_minus_one, sizeof(float));
  float* const sum = first + 2 * n;
  cudaMemcpyToSymbol(destination, &sum, sizeof sum);
  const Span halves[] = {{first, first + n, half}, {first + half, first + n + half, count - half}};
  Span* table;
  cudaMalloc(&table, sizeof halves);
  cudaMemcpy(table, halves, sizeof halves, cudaMemcpyHostToDevice);

  check_scratch(stream);
  check_symbol_between_launches();

  cudaStream_t side;
  cudaEvent_t forked, joined;
  cudaStreamCreateWithFlags(&side, cudaStreamNonBlocking);
  cudaEventCreate(&forked);
  cudaEventCreateWithFlags(&joined, cudaEventDisableTiming);
  cudaEventRecord(forked, stream);
  cudaStreamWaitEvent(side, forked);

  copy_span<<<2, 32, 0, stream>>>({a, first, count});
  const cudaLaunchConfig_t config{.gridDim = 2, .blockDim = 32, .stream = stream};
  cudaLaunchKernelEx(&config, copy_spans, table);

  copy_packed<<<dim3(2), dim3(32), 0, side>>>(
      {'k', b, short(count / 256), second, uint8_t(count % 256)});
  relay::copy_signed<float, -1><<<2, 32, 0, side>>>(second, second + n, count);
  cudaEventRecord(joined, side);
  cudaStreamWaitEvent(stream, joined);

  constexpr size_t kSharedBytes = kSharedFloats * sizeof(float);
  add_through_shared<<<resident_blocks(kSharedBytes), kThreads, kSharedBytes, stream>>>(
      first + 2 * n, second + n, count);
  cudaMemcpyAsync(c, sum, n * sizeof(float), cudaMemcpyDeviceToDevice, stream);
  assert(cudaDeviceSynchronize() == cudaSuccess && cudaGetLastError() == cudaSuccess);
}
