#include "evaluator/launch/occupancy.h"

#include <cuda.h>
#include <cuda_occupancy.h>

#include <algorithm>

namespace kernseal {

int AttributeOf(const wire::Target& target, int attribute) {
  const auto found = target.attributes().find(attribute);
  return found != target.attributes().end() ? found->second : 0;
}

int BlocksPerSm(const wire::Kernel& kernel, const wire::Target& target, int threads,
                uint64_t dynamic_shared_bytes) {
  cudaOccDeviceProp device;
  device.computeMajor = AttributeOf(target, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR);
  device.computeMinor = AttributeOf(target, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
  device.maxThreadsPerBlock = AttributeOf(target, CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK);
  device.maxThreadsPerMultiprocessor =
      AttributeOf(target, CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR);
  device.regsPerBlock = AttributeOf(target, CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_BLOCK);
  device.regsPerMultiprocessor =
      AttributeOf(target, CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_MULTIPROCESSOR);
  device.warpSize = AttributeOf(target, CU_DEVICE_ATTRIBUTE_WARP_SIZE);
  device.sharedMemPerBlock = AttributeOf(target, CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK);
  device.sharedMemPerMultiprocessor =
      AttributeOf(target, CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR);
  device.numSms = target.sm_count();
  device.sharedMemPerBlockOptin = target.max_shared_bytes();
  device.reservedSharedMemPerBlock =
      AttributeOf(target, CU_DEVICE_ATTRIBUTE_RESERVED_SHARED_MEMORY_PER_BLOCK);

  cudaOccFuncAttributes function;
  function.maxThreadsPerBlock =
      static_cast<int>(kernel.max_threads() > 0 ? std::min(kernel.max_threads(), 1024U) : 1024);
  function.numRegs = static_cast<int>(std::min(kernel.registers(), 1024U));
  function.sharedSizeBytes = kernel.static_shared_bytes();
  function.shmemLimitConfig = FUNC_SHMEM_LIMIT_OPTIN;
  function.maxDynamicSharedSizeBytes = dynamic_shared_bytes;
  function.numBlockBarriers = static_cast<int>(std::min(kernel.barriers(), 16U));

  const cudaOccDeviceState state;
  cudaOccResult result{};
  const bool known =
      threads <= function.maxThreadsPerBlock &&
      cudaOccMaxActiveBlocksPerMultiprocessor(&result, &device, &function, &state, threads,
                                              dynamic_shared_bytes) == CUDA_OCC_SUCCESS;
  return known ? result.activeBlocksPerMultiprocessor : 0;
}

}  // namespace kernseal
