// needs: gpu
// TMA loads of x, taken as one long row: through a map passed by value in even blocks, and by pointer in odd ones.
#include <cuda.h>

#include <cstdint>

constexpr int kBox = 256;
constexpr int kMostPolls = 1 << 20;

__device__ uint32_t shared_address(const void* pointer) { return __cvta_generic_to_shared(pointer); }

__device__ bool first_phase_is_over(uint32_t barrier) {
  uint32_t over;
  asm volatile("{ .reg .pred p; mbarrier.try_wait.parity.shared::cta.b64 p, [%1], 0; selp.u32 %0, 1, 0, p; }"
               : "=r"(over)
               : "r"(barrier)
               : "memory");
  return over != 0;
}

__global__ void scale_boxes(const __grid_constant__ CUtensorMap by_value, const CUtensorMap* by_pointer,
                            const float* factors, float* y, int count, int cols) {
  __shared__ alignas(128) float box[kBox];
  __shared__ uint64_t arrival;
  const uint32_t barrier = shared_address(&arrival);
  const int first = blockIdx.x * kBox;
  if (threadIdx.x == 0) {
    asm volatile("mbarrier.init.shared::cta.b64 [%0], 1;" ::"r"(barrier) : "memory");
    asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
  }
  __syncthreads();
  if (threadIdx.x == 0) {
    const CUtensorMap* map = &by_value;
    if (blockIdx.x % 2 == 1) {
      map = by_pointer;
      asm volatile("fence.proxy.tensormap::generic.acquire.sys [%0], 128;" ::"l"(map) : "memory");
    }
    // What lies past the tensor arrives as zeros, and counts.
    asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" ::"r"(barrier), "r"(kBox * 4) : "memory");
    asm volatile("cp.async.bulk.tensor.1d.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1, {%2}], [%3];"
                 :
                 : "r"(shared_address(box)), "l"(map), "r"(first), "r"(barrier)
                 : "memory");
  }
  for (int polls = 0; !first_phase_is_over(barrier); ++polls) {
    if (polls == kMostPolls) __trap();
  }
  const int i = first + threadIdx.x;
  if (i < count) y[i] = factors[i / cols] * box[threadIdx.x];
}

void solution(const float* x, const float* factors, float* y, int rows, int cols) {
  const int count = rows * cols;
  const cuuint64_t size = count, no_stride = 0;
  const cuuint32_t box = kBox, step = 1;
  CUtensorMap map;
  cuTensorMapEncodeTiled(&map, CU_TENSOR_MAP_DATA_TYPE_FLOAT32, 1, const_cast<float*>(x), &size, &no_stride, &box,
                         &step, CU_TENSOR_MAP_INTERLEAVE_NONE, CU_TENSOR_MAP_SWIZZLE_NONE,
                         CU_TENSOR_MAP_L2_PROMOTION_NONE, CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE);
  CUtensorMap* uploaded;
  cudaMalloc(&uploaded, sizeof map);
  cudaMemcpy(uploaded, &map, sizeof map, cudaMemcpyHostToDevice);
  scale_boxes<<<(count + kBox - 1) / kBox, kBox>>>(map, uploaded, factors, y, count, cols);
}
