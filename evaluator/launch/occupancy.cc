#include "evaluator/launch/occupancy.h"

#include <cuda.h>
#include <cuda_occupancy.h>

#include <algorithm>

namespace kernseal {
namespace {

// A kernel's figures may be hostile, and the calculator counts in int. No real kernel has more.
constexpr uint32_t kMostThreads = 1024;
constexpr uint32_t kMostRegisters = 1024;
constexpr uint32_t kMostBarriers = 16;

cudaOccDeviceProp DescribeDevice(const wire::Target& target) {
  const auto get = [&](int attribute) { return AttributeOf(target, attribute); };

  cudaOccDeviceProp device;
  device.computeMajor = get(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR);
  device.computeMinor = get(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
  device.numSms = target.sm_count();

  device.warpSize = get(CU_DEVICE_ATTRIBUTE_WARP_SIZE);
  device.maxThreadsPerBlock = get(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK);
  device.maxThreadsPerMultiprocessor = get(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR);

  device.regsPerBlock = get(CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_BLOCK);
  device.regsPerMultiprocessor = get(CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_MULTIPROCESSOR);

  device.sharedMemPerBlock = get(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK);
  device.sharedMemPerMultiprocessor = get(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR);
  device.sharedMemPerBlockOptin = target.max_shared_bytes();
  device.reservedSharedMemPerBlock = get(CU_DEVICE_ATTRIBUTE_RESERVED_SHARED_MEMORY_PER_BLOCK);
  return device;
}

cudaOccFuncAttributes DescribeFunction(const wire::Kernel& kernel, uint64_t dynamic_shared_bytes) {
  const bool has_launch_bounds = kernel.max_threads() > 0;
  const uint32_t max_threads = has_launch_bounds ? kernel.max_threads() : kMostThreads;

  cudaOccFuncAttributes function;
  function.maxThreadsPerBlock = static_cast<int>(std::min(max_threads, kMostThreads));
  function.numRegs = static_cast<int>(std::min(kernel.registers(), kMostRegisters));
  function.numBlockBarriers = static_cast<int>(std::min(kernel.barriers(), kMostBarriers));

  function.sharedSizeBytes = kernel.static_shared_bytes();
  function.shmemLimitConfig = FUNC_SHMEM_LIMIT_OPTIN;
  function.maxDynamicSharedSizeBytes = dynamic_shared_bytes;
  return function;
}

}  // namespace

int AttributeOf(const wire::Target& target, int attribute) {
  const auto found = target.attributes().find(attribute);
  return found != target.attributes().end() ? found->second : 0;
}

int BlocksPerSm(const wire::Kernel& kernel, const wire::Target& target, int threads,
                uint64_t dynamic_shared_bytes) {
  const cudaOccDeviceProp device = DescribeDevice(target);
  const cudaOccFuncAttributes function = DescribeFunction(kernel, dynamic_shared_bytes);
  if (threads > function.maxThreadsPerBlock) return 0;

  const cudaOccDeviceState state;
  cudaOccResult result{};
  const cudaOccError error = cudaOccMaxActiveBlocksPerMultiprocessor(
      &result, &device, &function, &state, threads, dynamic_shared_bytes);
  return error == CUDA_OCC_SUCCESS ? result.activeBlocksPerMultiprocessor : 0;
}

}  // namespace kernseal
