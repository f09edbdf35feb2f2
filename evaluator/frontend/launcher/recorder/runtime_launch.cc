// The stand-in CUDA runtime: registration, launches, streams and events.

#include <cuda_runtime_api.h>

#include <vector>

#include "evaluator/frontend/launcher/recorder/recording.h"

using kernseal::recorder::kFirstHandle;
using kernseal::recorder::kNoPersistence;
using kernseal::recorder::Recording;

namespace {

uint32_t UnitOf(void** handle) { return *reinterpret_cast<const uint32_t*>(handle); }

size_t EventOf(cudaEvent_t event) {
  Recording& recording = Recording::Get();
  const size_t number = reinterpret_cast<uintptr_t>(event) - kFirstHandle;
  if (!recording.order().HasEvent(number)) {
    recording.Refuse(kernseal::v1::INVALID_PLAN,
                     "the launcher uses an event that it never created");
  }
  return number;
}

}  // namespace

// NOLINTBEGIN(bugprone-reserved-identifier, readability-*): these are CUDA's names.
extern "C" {

// Registration. nvcc's start-up code makes these calls as the launcher is loaded.

// In place of its binary, each unit has only its number, whose address serves as its handle.
void** __cudaRegisterFatBinary(void* unit) { return static_cast<void**>(unit); }
void __cudaRegisterFatBinaryEnd(void**) {}
void __cudaUnregisterFatBinary(void**) {}
char __cudaInitModule(void**) { return 1; }

void __cudaRegisterFunction(void** handle, const char* stub, char*, const char* symbol, int, uint3*,
                            uint3*, dim3*, dim3*, int*) {
  Recording::Get().RegisterFunction(UnitOf(handle), stub, symbol);
}

void __cudaRegisterVar(void** handle, char* shadow, char*, const char* symbol, int, size_t bytes,
                       int, int) {
  Recording::Get().RegisterVariable(UnitOf(handle), shadow, symbol, bytes);
}

void __cudaRegisterManagedVar(void**, void**, char*, const char*, int, size_t, int, int) {
  Recording::Get().Refuse(kernseal::v1::FORBIDDEN,
                          "a __managed__ variable would share data with the host", "__managed__");
}

// Launches. nvcc turns <<<>>> into a push and a call of the kernel's stub, which pops and launches.

unsigned __cudaPushCallConfiguration(dim3 grid, dim3 block, size_t shared_bytes,
                                     cudaStream_t stream) {
  Recording::Get().configurations().push_back({grid, block, shared_bytes, stream});
  return 0;
}

cudaError_t __cudaPopCallConfiguration(dim3* grid, dim3* block, size_t* shared_bytes,
                                       void* stream) {
  std::vector<Recording::Configuration>& pushed = Recording::Get().configurations();
  if (pushed.empty()) return cudaErrorMissingConfiguration;

  const Recording::Configuration& latest = pushed.back();
  *grid = latest.grid;
  *block = latest.block;
  *shared_bytes = latest.shared_bytes;
  *static_cast<cudaStream_t*>(stream) = latest.stream;

  pushed.pop_back();
  return cudaSuccess;
}

// A kernel's handle is just its stub.
cudaError_t cudaGetKernel(cudaKernel_t* kernel, const void* stub) {
  *kernel = static_cast<cudaKernel_t>(const_cast<void*>(stub));
  return cudaSuccess;
}
cudaError_t __cudaGetKernel(cudaKernel_t* kernel, const void* stub) {
  return cudaGetKernel(kernel, stub);
}

cudaError_t cudaLaunchKernel(const void* stub, dim3 grid, dim3 block, void** arguments,
                             size_t shared_bytes, cudaStream_t stream) {
  Recording::Get().Launch(stub, {grid, block, shared_bytes, stream}, arguments, {});
  return cudaSuccess;
}

cudaError_t __cudaLaunchKernel(cudaKernel_t kernel, dim3 grid, dim3 block, void** arguments,
                               size_t shared_bytes, cudaStream_t stream) {
  return cudaLaunchKernel(kernel, grid, block, arguments, shared_bytes, stream);
}

cudaError_t cudaLaunchKernelExC(const cudaLaunchConfig_t* config, const void* stub,
                                void** arguments) {
  const Recording::Configuration configuration{config->gridDim, config->blockDim,
                                               config->dynamicSmemBytes, config->stream};
  Recording::Get().Launch(stub, configuration, arguments, {config->attrs, config->numAttrs});
  return cudaSuccess;
}

cudaError_t cudaLaunchCooperativeKernel(const void* stub, dim3 grid, dim3 block, void** arguments,
                                        size_t shared_bytes, cudaStream_t stream) {
  const cudaLaunchAttribute cooperative{.id = cudaLaunchAttributeCooperative,
                                        .val = {.cooperative = 1}};
  Recording::Get().Launch(stub, {grid, block, shared_bytes, stream}, arguments, {&cooperative, 1});
  return cudaSuccess;
}

// Streams

cudaError_t cudaStreamCreateWithFlags(cudaStream_t* stream, unsigned flags) {
  const bool blocking = (flags & cudaStreamNonBlocking) == 0;
  const size_t number = Recording::Get().order().AddStream(blocking);
  *stream = reinterpret_cast<cudaStream_t>(kFirstHandle + number);
  return cudaSuccess;
}
cudaError_t cudaStreamCreate(cudaStream_t* stream) { return cudaStreamCreateWithFlags(stream, 0); }
cudaError_t cudaStreamCreateWithPriority(cudaStream_t* stream, unsigned flags, int) {
  return cudaStreamCreateWithFlags(stream, flags);
}
cudaError_t cudaStreamDestroy(cudaStream_t) { return cudaSuccess; }

cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
  Recording& recording = Recording::Get();
  recording.order().AwaitStream(recording.StreamOf(stream));
  return cudaSuccess;
}

// A query says that the work is done, so it orders later work as a wait does.
cudaError_t cudaStreamQuery(cudaStream_t stream) { return cudaStreamSynchronize(stream); }

cudaError_t cudaDeviceSynchronize() {
  Recording::Get().order().AwaitDevice();
  return cudaSuccess;
}

cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned) {
  Recording& recording = Recording::Get();
  recording.order().Wait(recording.StreamOf(stream), EventOf(event));
  return cudaSuccess;
}

cudaError_t cudaStreamIsCapturing(cudaStream_t, cudaStreamCaptureStatus* status) {
  *status = cudaStreamCaptureStatusNone;
  return cudaSuccess;
}

cudaError_t cudaStreamSetAttribute(cudaStream_t, cudaLaunchAttributeID attribute,
                                   const cudaLaunchAttributeValue*) {
  if (attribute == cudaLaunchAttributeAccessPolicyWindow) {
    Recording::Get().Refuse(kernseal::v1::FORBIDDEN, kNoPersistence, "cudaStreamSetAttribute");
  }
  return cudaSuccess;
}

// Events

cudaError_t cudaEventCreate(cudaEvent_t* event) {
  const size_t number = Recording::Get().order().AddEvent();
  *event = reinterpret_cast<cudaEvent_t>(kFirstHandle + number);
  return cudaSuccess;
}
cudaError_t cudaEventCreateWithFlags(cudaEvent_t* event, unsigned) {
  return cudaEventCreate(event);
}
cudaError_t cudaEventDestroy(cudaEvent_t) { return cudaSuccess; }

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream) {
  Recording& recording = Recording::Get();
  recording.order().Record(EventOf(event), recording.StreamOf(stream));
  return cudaSuccess;
}
cudaError_t cudaEventRecordWithFlags(cudaEvent_t event, cudaStream_t stream, unsigned) {
  return cudaEventRecord(event, stream);
}

cudaError_t cudaEventSynchronize(cudaEvent_t event) {
  Recording::Get().order().AwaitEvent(EventOf(event));
  return cudaSuccess;
}
cudaError_t cudaEventQuery(cudaEvent_t event) { return cudaEventSynchronize(event); }

cudaError_t cudaEventElapsedTime(float*, cudaEvent_t, cudaEvent_t) {
  constexpr char kMessage[] =
      "cudaEventElapsedTime has nothing to read: a launcher is recorded, and runs no kernel";
  Recording::Get().Refuse(kernseal::v1::FORBIDDEN, kMessage, "cudaEventElapsedTime");
}

}  // extern "C"
// NOLINTEND(bugprone-reserved-identifier, readability-*)
