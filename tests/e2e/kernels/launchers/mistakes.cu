// Copies x to y, after the mistake that `mistake` chooses. One binary thus serves for all of them.
#include <cuda.h>

#include <cassert>
#include <cstdio>
#include <cstdlib>
#include <stdexcept>
#include <vector>

enum Mistake {
  kNone = 1,
  kSharedKib,
  kSteps,
  kAllocations,
  kScratchMib,
  kUploadKib,
  kThreads,
  kSymbolBytes,
  kCopiedFloats,
  kMappedFloats,
  kBox,
  kCluster,
  kRaggedCluster,
  kEmptyGrid,
  kWritesInput,
  kManaged,
  kElapsedTime,
  kAsserts,
  kThrows,
  kExits,
  kLaunchesNothing,
};

__global__ void copy(const float* x, float* y, int n) {
  for (int i = threadIdx.x; i < n; i += blockDim.x) y[i] = x[i];
}

__global__ void idle() {}

__constant__ float four[4];

void* allocate(size_t bytes) {
  void* scratch = nullptr;
  cudaMalloc(&scratch, bytes);
  return scratch;
}

void upload(size_t bytes) {
  cudaMemcpy(allocate(bytes), std::vector<char>(bytes).data(), bytes, cudaMemcpyDefault);
}

void launch_cluster(unsigned grid, unsigned blocks) {
  cudaLaunchAttribute cluster{.id = cudaLaunchAttributeClusterDimension};
  cluster.val.clusterDim = {blocks, 1, 1};
  const cudaLaunchConfig_t config{.gridDim = grid, .blockDim = 1, .attrs = &cluster, .numAttrs = 1};
  cudaLaunchKernelEx(&config, idle);
}

void encode(const float* x, cuuint64_t size, cuuint32_t box) {
  CUtensorMap map;
  const cuuint32_t step = 1;
  cuTensorMapEncodeTiled(&map, CU_TENSOR_MAP_DATA_TYPE_FLOAT32, 1, const_cast<float*>(x), &size,
                         &size, &box, &step, CU_TENSOR_MAP_INTERLEAVE_NONE,
                         CU_TENSOR_MAP_SWIZZLE_NONE, CU_TENSOR_MAP_L2_PROMOTION_NONE,
                         CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE);
}

void solution(const float* x, float* y, int n, int mistake, short amount) {
  float host[8] = {};
  switch (mistake) {
    case kSharedKib:
      idle<<<1, 1, amount << 10>>>();
      break;
    case kSteps:
      for (int i = 1; i < amount; ++i) idle<<<1, 1>>>();
      break;
    case kAllocations:
      for (int i = 0; i < amount; ++i) cudaFree(allocate(1));
      break;
    case kScratchMib:
      allocate(size_t(amount) << 20);
      break;
    case kUploadKib:
      upload(amount << 10);
      break;
    case kThreads:
      idle<<<1, amount>>>();
      break;
    case kSymbolBytes:
      cudaMemcpyToSymbol(four, host, amount);
      break;
    case kCopiedFloats:
      cudaMemcpy(y, x, amount * sizeof(float), cudaMemcpyDeviceToDevice);
      break;
    case kMappedFloats:
      encode(x, amount, 4);
      break;
    case kBox:
      encode(x, n, amount);
      break;
    case kCluster:
      launch_cluster(amount, amount);
      break;
    case kRaggedCluster:
      launch_cluster(3, 2);
      break;
    case kEmptyGrid:
      idle<<<0, 1>>>();
      break;
    case kWritesInput:
      cudaMemset(const_cast<float*>(x), 0, 4);
      break;
    case kManaged:
      cudaMallocManaged(&y, 4);
      break;
    case kElapsedTime:
      cudaEventElapsedTime(host, nullptr, nullptr);
      break;
    case kAsserts:
      assert(n < 0);
      break;
    case kThrows:
      throw std::invalid_argument("an odd size");
    case kExits:
      std::printf("giving up at %d\n", n);
      std::exit(0);
    case kLaunchesNothing:
      return;
  }
  copy<<<1, 32>>>(x, y, n);
}
