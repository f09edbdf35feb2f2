// The CUDA driver, loaded at run time, and owners for its handles. Shared by the judge and the GPU
// runner.
#pragma once

#include <cuda.h>

#include <memory>
#include <string>
#include <vector>

#include "base/status.h"
#include "evaluator/launch/relocation.h"

// Every function of the driver that is used. LoadDriver fails if the driver lacks one.
// clang-format off
#define KERNSEAL_DRIVER(X) \
  X(cuCtxCreate) \
  X(cuCtxResetPersistingL2Cache) \
  X(cuCtxSetCurrent) \
  X(cuCtxSetLimit) \
  X(cuCtxGetLimit) \
  X(cuDeviceGet) \
  X(cuDeviceGetAttribute) \
  X(cuDeviceGetCount) \
  X(cuDeviceGetName) \
  X(cuDeviceGetUuid) \
  X(cuDevicePrimaryCtxRetain) \
  X(cuDriverGetVersion) \
  X(cuFuncGetAttribute) \
  X(cuFuncGetParamInfo) \
  X(cuFuncLoad) \
  X(cuFuncSetAttribute) \
  X(cuGetErrorString) \
  X(cuGraphDestroy) \
  X(cuGraphExecDestroy) \
  X(cuGraphInstantiate) \
  X(cuGraphLaunch) \
  X(cuGraphUpload) \
  X(cuInit) \
  X(cuLaunchKernel) \
  X(cuMemAddressFree) \
  X(cuMemAddressReserve) \
  X(cuMemAlloc) \
  X(cuMemCreate) \
  X(cuMemExportToShareableHandle) \
  X(cuMemGetAllocationGranularity) \
  X(cuMemHostGetDevicePointer) \
  X(cuMemHostRegister) \
  X(cuMemHostUnregister) \
  X(cuMemImportFromShareableHandle) \
  X(cuMemMap) \
  X(cuMemRelease) \
  X(cuMemSetAccess) \
  X(cuMemUnmap) \
  X(cuMemcpyDtoHAsync) \
  X(cuMemcpyHtoDAsync) \
  X(cuMemsetD8Async) \
  X(cuModuleGetFunction) \
  X(cuModuleGetGlobal) \
  X(cuModuleLoadData) \
  X(cuModuleUnload) \
  X(cuStreamBeginCapture) \
  X(cuStreamCreate) \
  X(cuStreamEndCapture) \
  X(cuStreamQuery) \
  X(cuStreamSynchronize) \
  X(cuStreamWaitValue32) \
  X(cuStreamWriteValue32) \
  X(cuDeviceTotalMem) \
  X(cuEventCreate) \
  X(cuEventDestroy) \
  X(cuEventRecord) \
  X(cuLaunchKernelEx) \
  X(cuMemcpyDtoDAsync) \
  X(cuStreamWaitEvent) \
  X(cuTensorMapEncodeTiled)
// clang-format on

// Calls the driver and gives an absl::Status. LoadDriver must have succeeded.
#define CU(function, ...) \
  ::kernseal::cuda::Check(::kernseal::cuda::Api().function(__VA_ARGS__), #function)

namespace kernseal::cuda {

// A pointer to each function of KERNSEAL_DRIVER, under its own name.
struct Driver {
#define KERNSEAL_DECLARE(name) \
  decltype(&::name) name = nullptr;  // NOLINT(bugprone-macro-parentheses)
  KERNSEAL_DRIVER(KERNSEAL_DECLARE)
#undef KERNSEAL_DECLARE
};

// Loads and initialises the driver, once for the process: later calls give the first one's result,
// whatever their path. NOT_FOUND if the machine has no driver or no GPU. Thread-safe.
//
// Whatever calls the driver needs this to have succeeded.
absl::Status LoadDriver(const std::string& path = "libcuda.so.1");

// For calls whose CUresult is wanted as it is, or ignored. CU serves the others.
const Driver& Api();

// Where the loaded driver library lies.
std::string DriverPath();

// RESOURCE_EXHAUSTED when out of memory, and INTERNAL for any other error. `call` starts the
// message.
absl::Status Check(CUresult result, const char* call);

// Such as "out of memory (CUDA error 2)".
std::string Describe(CUresult result);

// Such as "GPU-20aa948c-...", for each visible GPU.
absl::StatusOr<std::vector<std::string>> ListUuids();

// A GPU's primary context and one stream in it, which last as long as the process. This only
// refers to them, so it can be copied freely. Any thread may use it, after MakeCurrent.
class Context {
 public:
  // Makes the context current on this thread. FAILED_PRECONDITION if no GPU has this UUID.
  static absl::StatusOr<Context> Open(const std::string& uuid);

  // Another context on the same GPU, which lasts as long. It becomes this thread's current one.
  absl::StatusOr<Context> OpenAnother() const;

  absl::Status MakeCurrent() const { return CU(cuCtxSetCurrent, context_); }
  // 0 if the driver does not know the attribute.
  int Attribute(CUdevice_attribute attribute) const;

  CUdevice device() const { return device_; }
  CUstream stream() const { return stream_; }

 private:
  CUdevice device_ = 0;
  CUcontext context_ = nullptr;
  CUstream stream_ = nullptr;
};

// A module with all its kernels loaded, since a lazy load would block behind a waiting stream.
// It owns its cubins, and unloads them with itself. Its context must be current wherever it is
// loaded, used or destroyed. It does not change once it is loaded.
class Module {
 public:
  // INVALID_ARGUMENT if a variable or a kernel's parameters in the binary are not as `source` says.
  static absl::StatusOr<std::unique_ptr<Module>> Load(const wire::Module& source,
                                                      const Context& context);

  Module(const Module&) = delete;
  ~Module();

  // Queues a checked launch. Its `programmatic` counts only if `may_overlap`.
  absl::Status Launch(const wire::Launch& launch, const Addresses& addresses, CUstream stream,
                      bool may_overlap = false) const;

  // Queues one thread of a kernel that takes only pointers.
  absl::Status LaunchOne(size_t kernel, std::vector<CUdeviceptr> arguments, CUstream stream) const;

  // Of the first cubin, or null.
  CUmodule handle() const { return cubins_.empty() ? nullptr : cubins_[0]; }
  // The variables' addresses and the kernels, in the order of the source's lists.
  const std::vector<uint64_t>& variables() const { return variables_; }
  const std::vector<CUfunction>& kernels() const { return kernels_; }

 private:
  Module() = default;

  absl::Status AddVariable(const wire::Variable& variable);
  absl::Status AddKernel(const wire::Kernel& kernel, int max_shared_bytes);

  std::vector<CUmodule> cubins_;
  std::vector<CUfunction> kernels_;
  std::vector<uint64_t> variables_;
};

// The 128 bytes of a checked tensor map whose base lies at `address`.
absl::StatusOr<std::string> Encode(const wire::TensorMap& map, uint64_t address);

// 0 if the driver does not know the attribute.
int Attribute(CUfunction kernel, CUfunction_attribute attribute);

}  // namespace kernseal::cuda
