#include "tests/support/mock_driver.h"

#include <algorithm>
#include <cstring>
#include <utility>

namespace {

using Graph = std::vector<kernseal::MockNode>;
using Nodes = std::set<size_t>;

kernseal::MockState state;
uintptr_t handles = 1 << 20;

// The capture that is going on.
Graph capturing;
std::set<const void*> capturing_streams;
// What the next work in each of its streams, or after each event, depends on.
std::map<const void*, Nodes> frontiers;

CUresult Capture(kernseal::MockNode node, CUstream stream, bool programmatic = false) {
  if (!capturing_streams.contains(stream)) return CUDA_ERROR_STREAM_CAPTURE_ISOLATION;

  Nodes& earlier = programmatic ? node.overlaps : node.after;
  earlier = std::exchange(frontiers[stream], {capturing.size()});
  capturing.push_back(std::move(node));
  return CUDA_SUCCESS;
}

kernseal::MockNode KernelNode(CUfunction function, void** arguments) {
  uint64_t first_argument = 0;
  std::memcpy(&first_argument, arguments[0], sizeof first_argument);

  // A function's handle is the address of its name.
  return {*reinterpret_cast<const std::string*>(function), {first_argument}};
}

// Whether all captured work has flowed back into the stream that began the capture.
bool IsJoined(CUstream origin) {
  Nodes reached = frontiers[origin];
  for (size_t node = capturing.size(); node-- > 0;) {
    if (!reached.contains(node)) return false;

    reached.insert(capturing[node].after.begin(), capturing[node].after.end());
    reached.insert(capturing[node].overlaps.begin(), capturing[node].overlaps.end());
  }
  return true;
}

CUresult Queue(kernseal::MockWork work) {
  state.queue.push_back(std::move(work));
  return CUDA_SUCCESS;
}

template <typename T, typename Value>
CUresult Give(T* result, Value value) {
  *result = value;
  return CUDA_SUCCESS;
}

template <typename Handle>
CUresult Make(Handle* handle) {
  return Give(handle, reinterpret_cast<Handle>(++handles));
}

}  // namespace

// NOLINTBEGIN(readability-*): these are CUDA's names.
extern "C" {

kernseal::MockState* KernsealMockState() { return &state; }

// Handles and modules

CUresult cuDriverGetVersion(int* version) { return Give(version, CUDA_VERSION); }
CUresult cuDeviceGetCount(int* count) { return Give(count, 1); }
CUresult cuStreamCreate(CUstream* stream, unsigned) { return Make(stream); }
CUresult cuEventCreate(CUevent* event, unsigned) { return Make(event); }
CUresult cuModuleLoadData(CUmodule* module, const void*) { return Make(module); }

CUresult cuModuleGetFunction(CUfunction* function, CUmodule, const char* name) {
  static std::set<std::string> names;
  const std::string& kept = *names.insert(name).first;
  return Give(function, reinterpret_cast<CUfunction>(const_cast<std::string*>(&kept)));
}

CUresult cuFuncGetAttribute(int* value, CUfunction_attribute attribute, CUfunction) {
  return Give(value, attribute == CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK ? 1024 : 0);
}

CUresult cuFuncGetParamInfo(CUfunction, size_t index, size_t*, size_t* size) {
  return index == 0 ? Give(size, sizeof(uint64_t)) : CUDA_ERROR_INVALID_VALUE;
}

// Memory

CUresult cuMemAddressReserve(CUdeviceptr* address, size_t, size_t, CUdeviceptr hint,
                             unsigned long long) {
  return Give(address, hint);
}

CUresult cuMemSetAccess(CUdeviceptr address, size_t, const CUmemAccessDesc* access, size_t) {
  return Give(&state.access[address], access->flags);
}

CUresult cuMemHostGetDevicePointer(CUdeviceptr* address, void* host, unsigned) {
  state.host_pages = reinterpret_cast<uint64_t>(host);
  return Give(address, state.host_pages);
}

// Capture

CUresult cuStreamBeginCapture(CUstream stream, CUstreamCaptureMode) {
  capturing.clear();
  frontiers.clear();
  capturing_streams = {stream};
  return CUDA_SUCCESS;
}

CUresult cuEventRecord(CUevent event, CUstream stream) {
  if (!capturing_streams.contains(stream)) return CUDA_ERROR_STREAM_CAPTURE_ISOLATION;
  return Give(&frontiers[event], frontiers[stream]);
}

CUresult cuStreamWaitEvent(CUstream stream, CUevent event, unsigned) {
  if (!frontiers.contains(event)) return CUDA_ERROR_STREAM_CAPTURE_ISOLATION;

  capturing_streams.insert(stream);
  frontiers[stream].insert(frontiers[event].begin(), frontiers[event].end());
  return CUDA_SUCCESS;
}

CUresult cuLaunchKernel(CUfunction function, unsigned, unsigned, unsigned, unsigned, unsigned,
                        unsigned, unsigned, CUstream stream, void** arguments, void**) {
  return Capture(KernelNode(function, arguments), stream);
}

CUresult cuLaunchKernelEx(const CUlaunchConfig* config, CUfunction function, void** arguments,
                          void**) {
  const auto is_programmatic = [](const CUlaunchAttribute& attribute) {
    return attribute.id == CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION;
  };
  const bool programmatic =
      std::any_of(config->attrs, config->attrs + config->numAttrs, is_programmatic);
  return Capture(KernelNode(function, arguments), config->hStream, programmatic);
}

CUresult cuMemsetD8Async(CUdeviceptr to, unsigned char value, size_t bytes, CUstream stream) {
  return Capture({"memset", {to, value, bytes}}, stream);
}

CUresult cuMemcpyDtoDAsync(CUdeviceptr to, CUdeviceptr from, size_t bytes, CUstream stream) {
  return Capture({"copy", {to, from, bytes}}, stream);
}

CUresult cuStreamEndCapture(CUstream stream, CUgraph* graph) {
  capturing_streams.clear();
  if (!IsJoined(stream)) return CUDA_ERROR_STREAM_CAPTURE_UNJOINED;
  return Give(graph, reinterpret_cast<CUgraph>(&capturing));
}

CUresult cuGraphInstantiate(CUgraphExec* instance, CUgraph, unsigned long long) {
  return Give(instance, reinterpret_cast<CUgraphExec>(new Graph(capturing)));
}

CUresult cuGraphExecDestroy(CUgraphExec instance) {
  delete reinterpret_cast<Graph*>(instance);
  return CUDA_SUCCESS;
}

// A turn

CUresult cuStreamWaitValue32(CUstream, CUdeviceptr address, cuuint32_t value, unsigned) {
  return Queue({"wait", address, value});
}

CUresult cuGraphLaunch(CUgraphExec instance, CUstream) {
  state.launched_graph = *reinterpret_cast<const Graph*>(instance);
  return Queue({"graph"});
}

CUresult cuStreamWriteValue32(CUstream, CUdeviceptr address, cuuint32_t value, unsigned) {
  return Queue({"write", address, value});
}

CUresult cuStreamSynchronize(CUstream) { return state.result_of_synchronizing; }

}  // extern "C"
// NOLINTEND(readability-*)
