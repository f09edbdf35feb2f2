// The stand-in CUDA runtime: what a launcher can ask of the device and of its kernels.

#include <cuda.h>
#include <cuda_runtime_api.h>
#include <dlfcn.h>

#include "evaluator/frontend/launcher/recorder/recording.h"
#include "evaluator/launch/occupancy.h"

using kernseal::recorder::kNoPersistence;
using kernseal::recorder::Recording;

namespace {

// The runtime's attributes have the numbers of the driver's.
int Attribute(int attribute) { return kernseal::AttributeOf(Recording::Get().target(), attribute); }

int BlocksPerSm(const void* stub, int threads, size_t shared_bytes) {
  const Recording::Function& function = Recording::Get().FunctionAt(stub);
  if (std::cmp_greater(shared_bytes, function.max_dynamic_shared_bytes)) return 0;
  return kernseal::BlocksPerSm(function.kernel, Recording::Get().target(), threads, shared_bytes);
}

template <typename T, typename Value>
cudaError_t Give(T* result, Value value) {
  *result = value;
  return cudaSuccess;
}

}  // namespace

// NOLINTBEGIN(readability-*): these are CUDA's names.
extern "C" {

// A call that would fail ends the recording, so there is never an error to report.
cudaError_t cudaGetLastError() { return cudaSuccess; }
cudaError_t cudaPeekAtLastError() { return cudaSuccess; }
const char* cudaGetErrorString(cudaError_t error) {
  return error == cudaSuccess ? "no error" : "an error";
}
const char* cudaGetErrorName(cudaError_t error) {
  return error == cudaSuccess ? "cudaSuccess" : "cudaErrorUnknown";
}

cudaError_t cudaGetDeviceCount(int* count) { return Give(count, 1); }
cudaError_t cudaGetDevice(int* device) { return Give(device, 0); }
cudaError_t cudaSetDevice(int device) { return device == 0 ? cudaSuccess : cudaErrorInvalidDevice; }
cudaError_t cudaDriverGetVersion(int* version) { return Give(version, CUDA_VERSION); }
cudaError_t cudaRuntimeGetVersion(int* version) { return Give(version, CUDART_VERSION); }
cudaError_t cudaDeviceGetAttribute(int* value, cudaDeviceAttr attribute, int) {
  return Give(value, Attribute(attribute));
}
cudaError_t cudaDeviceSetCacheConfig(cudaFuncCache) { return cudaSuccess; }

cudaError_t cudaDeviceGetStreamPriorityRange(int* least, int* greatest) {
  for (int* bound : {least, greatest}) {
    if (bound != nullptr) *bound = 0;
  }
  return cudaSuccess;
}

cudaError_t cudaGetDeviceProperties(cudaDeviceProp* properties, int) {
  cudaDeviceProp& p = *properties = {};
  Recording::Get().target().name().copy(p.name, sizeof p.name - 1);
  p.totalGlobalMem = Recording::Get().target().memory_bytes();
  p.sharedMemPerBlock = Attribute(cudaDevAttrMaxSharedMemoryPerBlock);
  p.regsPerBlock = Attribute(cudaDevAttrMaxRegistersPerBlock);
  p.warpSize = Attribute(cudaDevAttrWarpSize);
  p.memPitch = Attribute(cudaDevAttrMaxPitch);
  p.maxThreadsPerBlock = Attribute(cudaDevAttrMaxThreadsPerBlock);
  p.maxThreadsDim[0] = Attribute(cudaDevAttrMaxBlockDimX);
  p.maxThreadsDim[1] = Attribute(cudaDevAttrMaxBlockDimY);
  p.maxThreadsDim[2] = Attribute(cudaDevAttrMaxBlockDimZ);
  p.maxGridSize[0] = Attribute(cudaDevAttrMaxGridDimX);
  p.maxGridSize[1] = Attribute(cudaDevAttrMaxGridDimY);
  p.maxGridSize[2] = Attribute(cudaDevAttrMaxGridDimZ);
  p.totalConstMem = Attribute(cudaDevAttrTotalConstantMemory);
  p.major = Attribute(cudaDevAttrComputeCapabilityMajor);
  p.minor = Attribute(cudaDevAttrComputeCapabilityMinor);
  p.multiProcessorCount = Attribute(cudaDevAttrMultiProcessorCount);
  p.concurrentKernels = Attribute(cudaDevAttrConcurrentKernels);
  p.unifiedAddressing = Attribute(cudaDevAttrUnifiedAddressing);
  p.memoryBusWidth = Attribute(cudaDevAttrGlobalMemoryBusWidth);
  p.l2CacheSize = Attribute(cudaDevAttrL2CacheSize);
  p.maxThreadsPerMultiProcessor = Attribute(cudaDevAttrMaxThreadsPerMultiProcessor);
  p.sharedMemPerMultiprocessor = Attribute(cudaDevAttrMaxSharedMemoryPerMultiprocessor);
  p.regsPerMultiprocessor = Attribute(cudaDevAttrMaxRegistersPerMultiprocessor);
  p.cooperativeLaunch = Attribute(cudaDevAttrCooperativeLaunch);
  p.sharedMemPerBlockOptin = Attribute(cudaDevAttrMaxSharedMemoryPerBlockOptin);
  p.maxBlocksPerMultiProcessor = Attribute(cudaDevAttrMaxBlocksPerMultiprocessor);
  p.reservedSharedMemPerBlock = Attribute(cudaDevAttrReservedSharedMemoryPerBlock);
  p.clusterLaunch = Attribute(cudaDevAttrClusterLaunch);
  return cudaSuccess;
}

cudaError_t cudaDeviceSetLimit(cudaLimit limit, size_t) {
  if (limit == cudaLimitPersistingL2CacheSize || limit == cudaLimitMaxL2FetchGranularity)
    Recording::Get().Refuse(kernseal::v1::FORBIDDEN, kNoPersistence, "cudaDeviceSetLimit");
  return cudaSuccess;
}

cudaError_t cudaCtxResetPersistingL2Cache() {
  Recording::Get().Refuse(kernseal::v1::FORBIDDEN, kNoPersistence, "cudaCtxResetPersistingL2Cache");
}

cudaError_t cudaFuncSetAttribute(const void* stub, cudaFuncAttribute attribute, int value) {
  Recording& recording = Recording::Get();
  Recording::Function& function = recording.FunctionAt(stub);
  switch (attribute) {
    case cudaFuncAttributeMaxDynamicSharedMemorySize:
      if (value < 0 || value > int64_t{recording.target().max_shared_bytes()} -
                                   function.kernel.static_shared_bytes())
        return cudaErrorInvalidValue;
      return Give(&function.max_dynamic_shared_bytes, value);
    case cudaFuncAttributePreferredSharedMemoryCarveout:
      return Give(&function.carveout, value);
    case cudaFuncAttributeNonPortableClusterSizeAllowed:
      return Give(&function.large_clusters, value != 0);
    case cudaFuncAttributeClusterSchedulingPolicyPreference:
      return cudaSuccess;
    default:
      recording.Refuse(
          kernseal::v1::FORBIDDEN,
          "this function attribute cannot be recorded; give a cluster's size in the launch",
          "cudaFuncSetAttribute");
  }
}

cudaError_t cudaFuncSetCacheConfig(const void* stub, cudaFuncCache preference) {
  constexpr int kCarveouts[] = {-1, 100, 0, 50};
  return Give(&Recording::Get().FunctionAt(stub).carveout, kCarveouts[preference % 4]);
}

cudaError_t cudaFuncGetAttributes(cudaFuncAttributes* attributes, const void* stub) {
  const Recording::Function& function = Recording::Get().FunctionAt(stub);
  cudaFuncAttributes& a = *attributes = {};
  a.sharedSizeBytes = function.kernel.static_shared_bytes();
  a.localSizeBytes = function.kernel.stack_bytes();
  a.numRegs = static_cast<int>(function.kernel.registers());
  a.maxThreadsPerBlock = Attribute(cudaDevAttrMaxThreadsPerBlock);
  while (a.maxThreadsPerBlock > 1 && BlocksPerSm(stub, a.maxThreadsPerBlock, 0) == 0)
    --a.maxThreadsPerBlock;
  a.ptxVersion = a.binaryVersion = 10 * Attribute(cudaDevAttrComputeCapabilityMajor) +
                                   Attribute(cudaDevAttrComputeCapabilityMinor);
  a.maxDynamicSharedSizeBytes = static_cast<int>(function.max_dynamic_shared_bytes);
  a.preferredShmemCarveout = function.carveout;
  return cudaSuccess;
}

cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(int* blocks, const void* stub,
                                                                   int threads, size_t shared_bytes,
                                                                   unsigned) {
  return Give(blocks, BlocksPerSm(stub, threads, shared_bytes));
}

cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessor(int* blocks, const void* stub,
                                                          int threads, size_t shared_bytes) {
  return Give(blocks, BlocksPerSm(stub, threads, shared_bytes));
}

// An upper bound: it does not know how the SMs are grouped.
cudaError_t cudaOccupancyMaxActiveClusters(int* clusters, const void* stub,
                                           const cudaLaunchConfig_t* config) {
  const dim3& block = config->blockDim;
  int blocks =
      Recording::Get().target().sm_count() *
      BlocksPerSm(stub, static_cast<int>(block.x * block.y * block.z), config->dynamicSmemBytes);
  for (const cudaLaunchAttribute& attribute : std::span(config->attrs, config->numAttrs)) {
    const auto& size = attribute.val.clusterDim;
    if (attribute.id == cudaLaunchAttributeClusterDimension)
      blocks /= std::max(1, static_cast<int>(size.x * size.y * size.z));
  }
  return Give(clusters, blocks);
}

CUresult cuInit(unsigned) { return CUDA_SUCCESS; }
CUresult cuDriverGetVersion(int* version) {
  return static_cast<CUresult>(cudaDriverGetVersion(version));
}
CUresult cuDeviceGet(CUdevice* device, int) { return static_cast<CUresult>(Give(device, 0)); }
CUresult cuCtxGetDevice(CUdevice* device) { return cuDeviceGet(device, 0); }
CUresult cuDeviceGetAttribute(int* value, CUdevice_attribute attribute, CUdevice) {
  return static_cast<CUresult>(Give(value, Attribute(attribute)));
}
CUresult cuGetErrorString(CUresult error, const char** text) {
  return static_cast<CUresult>(Give(text, cudaGetErrorString(static_cast<cudaError_t>(error))));
}
CUresult cuGetErrorName(CUresult error, const char** text) { return cuGetErrorString(error, text); }

CUresult cuGetProcAddress(const char* name, void** function, int, cuuint64_t,
                          CUdriverProcAddressQueryResult* found) {
  *function = dlsym(RTLD_DEFAULT, name);
  if (*function == nullptr)
    Recording::Get().Refuse(
        kernseal::v1::FORBIDDEN,
        absl::StrCat("the launcher asks for ", name, ", which cannot be recorded"), name);
  if (found != nullptr) *found = CU_GET_PROC_ADDRESS_SUCCESS;
  return CUDA_SUCCESS;
}

cudaError_t cudaGetDriverEntryPoint(const char* name, void** function, unsigned long long,
                                    cudaDriverEntryPointQueryResult* found) {
  if (found != nullptr) *found = cudaDriverEntryPointSuccess;
  return static_cast<cudaError_t>(cuGetProcAddress(name, function, 0, 0, nullptr));
}

cudaError_t cudaGetDriverEntryPointByVersion(const char* name, void** function, unsigned,
                                             unsigned long long,
                                             cudaDriverEntryPointQueryResult* found) {
  if (found != nullptr) *found = cudaDriverEntryPointSuccess;
  return static_cast<cudaError_t>(cuGetProcAddress(name, function, 0, 0, nullptr));
}

}  // extern "C"
// NOLINTEND(readability-*)
