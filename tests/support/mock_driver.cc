#include "tests/support/mock_driver.h"

#include <cuda.h>

#include <algorithm>
#include <cstring>
#include <map>
#include <utility>

namespace {

using Graph = std::vector<kernseal::MockNode>;
using Nodes = std::set<size_t>;

Graph capturing;
const Graph* launched = nullptr;
// What the next work in each stream of the capture, or after each event, depends on.
std::map<const void*, Nodes> frontiers;
std::set<const void*> streams;
uintptr_t handles = 1 << 20;

CUresult Add(const std::string& name, CUstream stream, bool programmatic = false,
             void** arguments = nullptr) {
  if (!streams.contains(stream)) return CUDA_ERROR_STREAM_CAPTURE_ISOLATION;
  kernseal::MockNode& node = capturing.emplace_back(kernseal::MockNode{name});
  (programmatic ? node.overlaps : node.after) =
      std::exchange(frontiers[stream], {capturing.size() - 1});
  if (arguments != nullptr)
    std::memcpy(&node.first_argument, arguments[0], sizeof node.first_argument);
  return CUDA_SUCCESS;
}

const std::string& NameOf(CUfunction function) {
  return *reinterpret_cast<const std::string*>(function);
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

const Graph* KernsealLaunchedGraph() { return launched; }

CUresult cuDriverGetVersion(int* version) { return Give(version, CUDA_VERSION); }
CUresult cuDeviceGetCount(int* count) { return Give(count, 1); }
CUresult cuStreamCreate(CUstream* stream, unsigned) { return Make(stream); }
CUresult cuEventCreate(CUevent* event, unsigned) { return Make(event); }
CUresult cuModuleLoadData(CUmodule* module, const void*) { return Make(module); }
CUresult cuMemAddressReserve(CUdeviceptr* address, size_t, size_t, CUdeviceptr hint,
                             unsigned long long) {
  return Give(address, hint);
}
CUresult cuModuleGetFunction(CUfunction* function, CUmodule, const char* name) {
  static std::set<std::string> names;
  return Give(function,
              reinterpret_cast<CUfunction>(const_cast<std::string*>(&*names.insert(name).first)));
}
CUresult cuFuncGetAttribute(int* value, CUfunction_attribute attribute, CUfunction) {
  return Give(value, attribute == CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK ? 1024 : 0);
}
CUresult cuFuncGetParamInfo(CUfunction, size_t index, size_t*, size_t* size) {
  return index == 0 ? Give(size, sizeof(uint64_t)) : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuStreamBeginCapture(CUstream stream, CUstreamCaptureMode) {
  capturing.clear();
  frontiers.clear();
  streams = {stream};
  return CUDA_SUCCESS;
}

CUresult cuEventRecord(CUevent event, CUstream stream) {
  if (!streams.contains(stream)) return CUDA_ERROR_STREAM_CAPTURE_ISOLATION;
  return Give(&frontiers[event], frontiers[stream]);
}

CUresult cuStreamWaitEvent(CUstream stream, CUevent event, unsigned) {
  if (!frontiers.contains(event)) return CUDA_ERROR_STREAM_CAPTURE_ISOLATION;
  streams.insert(stream);
  frontiers[stream].insert(frontiers[event].begin(), frontiers[event].end());
  return CUDA_SUCCESS;
}

CUresult cuLaunchKernel(CUfunction function, unsigned, unsigned, unsigned, unsigned, unsigned,
                        unsigned, unsigned, CUstream stream, void** arguments, void**) {
  return Add(NameOf(function), stream, false, arguments);
}

CUresult cuLaunchKernelEx(const CUlaunchConfig* config, CUfunction function, void** arguments,
                          void**) {
  const auto is_programmatic = [](const CUlaunchAttribute& attribute) {
    return attribute.id == CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION;
  };
  return Add(NameOf(function), config->hStream,
             std::any_of(config->attrs, config->attrs + config->numAttrs, is_programmatic),
             arguments);
}

CUresult cuMemsetD8Async(CUdeviceptr, unsigned char, size_t, CUstream stream) {
  return Add("memset", stream);
}
CUresult cuMemcpyDtoDAsync(CUdeviceptr, CUdeviceptr, size_t, CUstream stream) {
  return Add("copy", stream);
}

CUresult cuStreamEndCapture(CUstream, CUgraph* graph) {
  return Give(graph, reinterpret_cast<CUgraph>(&capturing));
}
CUresult cuGraphInstantiate(CUgraphExec* instance, CUgraph, unsigned long long) {
  return Give(instance, reinterpret_cast<CUgraphExec>(new Graph(capturing)));
}
CUresult cuGraphLaunch(CUgraphExec instance, CUstream) {
  return Give(&launched, reinterpret_cast<const Graph*>(instance));
}

CUresult cuGraphExecDestroy(CUgraphExec instance) {
  delete reinterpret_cast<Graph*>(instance);
  return CUDA_SUCCESS;
}

}  // extern "C"
// NOLINTEND(readability-*)
