// The stand-in CUDA runtime: what a launcher can ask of the device and of its kernels.

#include <cuda.h>
#include <cuda_runtime_api.h>
#include <dlfcn.h>

#include <algorithm>
#include <span>
#include <string>
#include <utility>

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

// The largest block that an SM has room for, or 1.
int MaxThreadsPerBlock(const void* stub) {
  int threads = Attribute(cudaDevAttrMaxThreadsPerBlock);
  while (threads > 1 && BlocksPerSm(stub, threads, 0) == 0) --threads;
  return threads;
}

// Stores a call's result, and reports success.
template <typename T, typename Value>
cudaError_t Give(T* result, Value value) {
  *result = value;
  return cudaSuccess;
}

}  // namespace

// NOLINTBEGIN(readability-*): these are CUDA's names.
extern "C" {

// Errors

// Most calls that would fail end the recording. The others return their error, and keep none.
cudaError_t cudaGetLastError() { return cudaSuccess; }
cudaError_t cudaPeekAtLastError() { return cudaSuccess; }

const char* cudaGetErrorString(cudaError_t error) {
  return error == cudaSuccess ? "no error" : "an error";
}
const char* cudaGetErrorName(cudaError_t error) {
  return error == cudaSuccess ? "cudaSuccess" : "cudaErrorUnknown";
}

// The device. There is one, and it is the request's target.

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
  if (least != nullptr) *least = 0;
  if (greatest != nullptr) *greatest = 0;
  return cudaSuccess;
}

cudaError_t cudaGetDeviceProperties(cudaDeviceProp* properties, int) {
  const kernseal::wire::Target& target = Recording::Get().target();
  *properties = {};

  target.name().copy(properties->name, sizeof properties->name - 1);
  properties->totalGlobalMem = target.memory_bytes();
  properties->major = Attribute(cudaDevAttrComputeCapabilityMajor);
  properties->minor = Attribute(cudaDevAttrComputeCapabilityMinor);
  properties->multiProcessorCount = Attribute(cudaDevAttrMultiProcessorCount);
  properties->warpSize = Attribute(cudaDevAttrWarpSize);

  properties->maxThreadsPerBlock = Attribute(cudaDevAttrMaxThreadsPerBlock);
  properties->maxThreadsDim[0] = Attribute(cudaDevAttrMaxBlockDimX);
  properties->maxThreadsDim[1] = Attribute(cudaDevAttrMaxBlockDimY);
  properties->maxThreadsDim[2] = Attribute(cudaDevAttrMaxBlockDimZ);
  properties->maxGridSize[0] = Attribute(cudaDevAttrMaxGridDimX);
  properties->maxGridSize[1] = Attribute(cudaDevAttrMaxGridDimY);
  properties->maxGridSize[2] = Attribute(cudaDevAttrMaxGridDimZ);

  properties->regsPerBlock = Attribute(cudaDevAttrMaxRegistersPerBlock);
  properties->sharedMemPerBlock = Attribute(cudaDevAttrMaxSharedMemoryPerBlock);
  properties->sharedMemPerBlockOptin = Attribute(cudaDevAttrMaxSharedMemoryPerBlockOptin);
  properties->reservedSharedMemPerBlock = Attribute(cudaDevAttrReservedSharedMemoryPerBlock);

  properties->maxBlocksPerMultiProcessor = Attribute(cudaDevAttrMaxBlocksPerMultiprocessor);
  properties->maxThreadsPerMultiProcessor = Attribute(cudaDevAttrMaxThreadsPerMultiProcessor);
  properties->regsPerMultiprocessor = Attribute(cudaDevAttrMaxRegistersPerMultiprocessor);
  properties->sharedMemPerMultiprocessor = Attribute(cudaDevAttrMaxSharedMemoryPerMultiprocessor);

  properties->totalConstMem = Attribute(cudaDevAttrTotalConstantMemory);
  properties->l2CacheSize = Attribute(cudaDevAttrL2CacheSize);
  properties->memoryBusWidth = Attribute(cudaDevAttrGlobalMemoryBusWidth);
  properties->memPitch = Attribute(cudaDevAttrMaxPitch);

  properties->concurrentKernels = Attribute(cudaDevAttrConcurrentKernels);
  properties->unifiedAddressing = Attribute(cudaDevAttrUnifiedAddressing);
  properties->cooperativeLaunch = Attribute(cudaDevAttrCooperativeLaunch);
  properties->clusterLaunch = Attribute(cudaDevAttrClusterLaunch);
  return cudaSuccess;
}

cudaError_t cudaDeviceSetLimit(cudaLimit limit, size_t) {
  if (limit == cudaLimitPersistingL2CacheSize || limit == cudaLimitMaxL2FetchGranularity) {
    Recording::Get().Refuse(kernseal::v1::FORBIDDEN, kNoPersistence, "cudaDeviceSetLimit");
  }
  return cudaSuccess;
}

cudaError_t cudaCtxResetPersistingL2Cache() {
  Recording::Get().Refuse(kernseal::v1::FORBIDDEN, kNoPersistence, "cudaCtxResetPersistingL2Cache");
}

// Kernels

cudaError_t cudaFuncSetAttribute(const void* stub, cudaFuncAttribute attribute, int value) {
  Recording& recording = Recording::Get();
  Recording::Function& function = recording.FunctionAt(stub);

  switch (attribute) {
    case cudaFuncAttributeMaxDynamicSharedMemorySize: {
      const int64_t in_all = recording.target().max_shared_bytes();
      const int64_t beside_static = in_all - function.kernel.static_shared_bytes();
      if (value < 0 || value > beside_static) return cudaErrorInvalidValue;
      return Give(&function.max_dynamic_shared_bytes, value);
    }

    case cudaFuncAttributePreferredSharedMemoryCarveout:
      return Give(&function.carveout, value);

    case cudaFuncAttributeNonPortableClusterSizeAllowed:
      return Give(&function.large_clusters, value != 0);

    case cudaFuncAttributeClusterSchedulingPolicyPreference:
      return cudaSuccess;

    default: {
      constexpr char kMessage[] =
          "this function attribute cannot be recorded; give a cluster's size in the launch";
      recording.Refuse(kernseal::v1::FORBIDDEN, kMessage, "cudaFuncSetAttribute");
    }
  }
}

cudaError_t cudaFuncSetCacheConfig(const void* stub, cudaFuncCache preference) {
  // For no preference, shared memory, L1, and equal parts.
  constexpr int kCarveouts[] = {-1, 100, 0, 50};
  Recording::Function& function = Recording::Get().FunctionAt(stub);
  return Give(&function.carveout, kCarveouts[preference % 4]);
}

cudaError_t cudaFuncGetAttributes(cudaFuncAttributes* attributes, const void* stub) {
  const Recording::Function& function = Recording::Get().FunctionAt(stub);
  *attributes = {};

  attributes->sharedSizeBytes = function.kernel.static_shared_bytes();
  attributes->localSizeBytes = function.kernel.stack_bytes();
  attributes->numRegs = static_cast<int>(function.kernel.registers());
  attributes->maxThreadsPerBlock = MaxThreadsPerBlock(stub);
  attributes->maxDynamicSharedSizeBytes = static_cast<int>(function.max_dynamic_shared_bytes);
  attributes->preferredShmemCarveout = function.carveout;

  const int major = Attribute(cudaDevAttrComputeCapabilityMajor);
  const int minor = Attribute(cudaDevAttrComputeCapabilityMinor);
  attributes->binaryVersion = 10 * major + minor;
  attributes->ptxVersion = attributes->binaryVersion;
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
  const int threads = static_cast<int>(block.x * block.y * block.z);
  const int blocks_per_sm = BlocksPerSm(stub, threads, config->dynamicSmemBytes);

  // Without a cluster's size, each block is a cluster.
  int count = Recording::Get().target().sm_count() * blocks_per_sm;
  for (const cudaLaunchAttribute& attribute : std::span(config->attrs, config->numAttrs)) {
    if (attribute.id != cudaLaunchAttributeClusterDimension) continue;
    const auto& size = attribute.val.clusterDim;
    count /= std::max(1, static_cast<int>(size.x * size.y * size.z));
  }
  return Give(clusters, count);
}

// The driver's functions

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
  *text = cudaGetErrorString(static_cast<cudaError_t>(error));
  return CUDA_SUCCESS;
}
CUresult cuGetErrorName(CUresult error, const char** text) { return cuGetErrorString(error, text); }

// The stand-ins are exported, so the loader finds them by name. In a shared library it must look
// there alone, since the process has the real runtime too.
CUresult cuGetProcAddress(const char* name, void** function, int, cuuint64_t,
                          CUdriverProcAddressQueryResult* found) {
  Dl_info own{};
  dladdr(reinterpret_cast<void*>(&Attribute), &own);
  void* const library = dlopen(own.dli_fname, RTLD_LAZY | RTLD_NOLOAD);

  *function = dlsym(library != nullptr ? library : RTLD_DEFAULT, name);
  if (*function == nullptr) {
    const std::string message =
        absl::StrCat("the launcher asks for ", name, ", which cannot be recorded");
    Recording::Get().Refuse(kernseal::v1::FORBIDDEN, message, name);
  }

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
