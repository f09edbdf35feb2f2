#include "evaluator/cuda/driver.h"

#include <algorithm>

#include "absl/strings/escaping.h"
#include "base/file.h"
#include "base/shared_library.h"
#include "evaluator/launch/launch_list.h"

namespace kernseal::cuda {
namespace {

Driver& MutableApi() {
  static Driver driver;
  return driver;
}

absl::Status Initialize(const std::string& path) {
  ASSIGN_OR_RETURN(const SharedLibrary library, SharedLibrary::Open(path));
#define KERNSEAL_FIND(name)                                                          \
  RETURN_IF_ERROR(WithContext(library.Find(KERNSEAL_QUOTE(name), MutableApi().name), \
                              "the driver is too old for CUDA 13"));
  KERNSEAL_DRIVER(KERNSEAL_FIND)
  const CUresult result = Api().cuInit(0);
  if (result == CUDA_ERROR_NO_DEVICE || result == CUDA_ERROR_STUB_LIBRARY)
    return absl::NotFoundError("the driver sees no GPU");
  RETURN_IF_ERROR(Check(result, "cuInit"));
  int version = 0;
  RETURN_IF_ERROR(CU(cuDriverGetVersion, &version));
  return version >= 13000
             ? absl::OkStatus()
             : Unmet("the driver supports CUDA ", version / 1000, ", and 13 is needed");
}

}  // namespace

absl::Status LoadDriver(const std::string& path) {
  static const auto* const status = new absl::Status(Initialize(path));
  return *status;
}

const Driver& Api() { return MutableApi(); }

std::string DriverPath() {
  Dl_info info{};
  dladdr(reinterpret_cast<void*>(Api().cuInit), &info);
  return RealPath(info.dli_fname);
}

std::string Describe(CUresult result) {
  const char* text = nullptr;
  Api().cuGetErrorString(result, &text);
  return absl::StrCat(text != nullptr ? text : "unknown error", " (CUDA error ",
                      static_cast<int>(result), ")");
}

absl::Status Check(CUresult result, const char* call) {
  if (result == CUDA_SUCCESS) return absl::OkStatus();
  return {result == CUDA_ERROR_OUT_OF_MEMORY ? absl::StatusCode::kResourceExhausted
                                             : absl::StatusCode::kInternal,
          absl::StrCat(call, ": ", Describe(result))};
}

absl::StatusOr<std::vector<std::string>> ListUuids() {
  int count = 0;
  RETURN_IF_ERROR(CU(cuDeviceGetCount, &count));
  std::vector<std::string> uuids;
  for (int ordinal = 0; ordinal < count; ++ordinal) {
    CUdevice device = 0;
    CUuuid uuid{};
    RETURN_IF_ERROR(CU(cuDeviceGet, &device, ordinal));
    RETURN_IF_ERROR(CU(cuDeviceGetUuid, &uuid, device));
    std::string text = absl::BytesToHexString(absl::string_view(uuid.bytes, sizeof uuid.bytes));
    for (const size_t dash : {20, 16, 12, 8}) text.insert(dash, "-");
    uuids.push_back("GPU-" + text);
  }
  return uuids;
}

absl::StatusOr<Context> Context::Open(const std::string& uuid) {
  ASSIGN_OR_RETURN(const std::vector<std::string> uuids, ListUuids());
  const auto found = std::ranges::find(uuids, uuid);
  if (found == uuids.end()) return Unmet("there is no GPU ", uuid);
  Context context;
  RETURN_IF_ERROR(CU(cuDeviceGet, &context.device_, static_cast<int>(found - uuids.begin())));
  RETURN_IF_ERROR(CU(cuDevicePrimaryCtxRetain, &context.context_, context.device_));
  RETURN_IF_ERROR(context.MakeCurrent());
  RETURN_IF_ERROR(CU(cuStreamCreate, &context.stream_, CU_STREAM_NON_BLOCKING));
  return context;
}

int Context::Attribute(CUdevice_attribute attribute) const {
  int value = 0;
  Api().cuDeviceGetAttribute(&value, attribute, device_);
  return value;
}

int Attribute(CUfunction kernel, CUfunction_attribute attribute) {
  int value = 0;
  Api().cuFuncGetAttribute(&value, attribute, kernel);
  return value;
}

absl::StatusOr<std::unique_ptr<Module>> Module::Load(const wire::Module& source,
                                                     const Context& context) {
  std::unique_ptr<Module> module(new Module);
  for (const std::string& cubin : source.cubins()) {
    CUmodule loaded = nullptr;
    RETURN_IF_ERROR(CU(cuModuleLoadData, &loaded, cubin.data()));
    module->cubins_.push_back(loaded);
  }
  for (const wire::Variable& variable : source.variables()) {
    CUdeviceptr address = 0;
    size_t bytes = 0;
    RETURN_IF_ERROR(
        CU(cuModuleGetGlobal, &address, &bytes, module->handle(), variable.symbol().c_str()));
    if (bytes < variable.bytes())
      return Invalid(variable.expression(), " is smaller than the launcher says");
    module->variables_.push_back(address);
  }
  const int max_shared = context.Attribute(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN);
  for (const wire::Kernel& kernel : source.kernels()) {
    CUfunction& function = module->kernels_.emplace_back();
    RETURN_IF_ERROR(CU(cuModuleGetFunction, &function, module->cubins_.at(kernel.cubin()),
                       kernel.symbol().c_str()));
    RETURN_IF_ERROR(CU(cuFuncLoad, function));
    RETURN_IF_ERROR(CU(cuFuncSetAttribute, function,
                       CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
                       max_shared - Attribute(function, CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES)));
    // The driver copies as many bytes as the binary says, whatever the front end said.
    for (int i = 0; i <= kernel.parameters_size(); ++i) {
      size_t offset = 0;
      size_t size = 0;
      const bool exists = Api().cuFuncGetParamInfo(function, i, &offset, &size) == CUDA_SUCCESS;
      if (exists != (i < kernel.parameters_size()) ||
          (exists && size != kernel.parameters(i).bytes())) {
        return Invalid("the parameters of ", kernel.expression(),
                       " are not those that it declares");
      }
    }
  }
  return module;
}

Module::~Module() {
  for (CUmodule cubin : cubins_) Api().cuModuleUnload(cubin);
}

absl::Status Module::Launch(const wire::Launch& launch, const Addresses& addresses, CUstream stream,
                            bool may_overlap) const {
  Arguments arguments(launch, addresses);
  CUfunction kernel = kernels_[launch.kernel()];
  const wire::Dim3& grid = launch.grid();
  const wire::Dim3& block = launch.block();
  std::vector<CUlaunchAttribute> attributes;
  const auto add = [&](CUlaunchAttributeID id) -> CUlaunchAttributeValue& {
    return attributes.emplace_back(CUlaunchAttribute{.id = id}).value;
  };
  if (const wire::Dim3& cluster = launch.cluster(); launch.has_cluster())
    add(CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION).clusterDim = {cluster.x(), cluster.y(), cluster.z()};
  if (launch.cooperative()) add(CU_LAUNCH_ATTRIBUTE_COOPERATIVE).cooperative = 1;
  if (launch.programmatic() && may_overlap)
    add(CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION)
        .programmaticStreamSerializationAllowed = 1;
  if (launch.has_carveout())
    add(CU_LAUNCH_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT).sharedMemCarveout = launch.carveout();
  if (attributes.empty()) {
    return CU(cuLaunchKernel, kernel, grid.x(), grid.y(), grid.z(), block.x(), block.y(), block.z(),
              launch.shared_bytes(), stream, arguments.pointers(), nullptr);
  }
  const CUlaunchConfig config{grid.x(),
                              grid.y(),
                              grid.z(),
                              block.x(),
                              block.y(),
                              block.z(),
                              launch.shared_bytes(),
                              stream,
                              attributes.data(),
                              static_cast<unsigned>(attributes.size())};
  return CU(cuLaunchKernelEx, &config, kernel, arguments.pointers(), nullptr);
}

absl::StatusOr<std::string> Encode(const wire::TensorMap& map, uint64_t address) {
  CUtensorMap encoded{};
  // With one dimension there are no strides, and the driver still wants an array.
  std::vector<cuuint64_t> strides(map.strides().begin(), map.strides().end());
  strides.push_back(0);
  RETURN_IF_ERROR(CU(cuTensorMapEncodeTiled, &encoded, static_cast<CUtensorMapDataType>(map.type()),
                     map.sizes_size(), reinterpret_cast<void*>(address), map.sizes().data(),
                     strides.data(), map.box().data(), map.element_strides().data(),
                     static_cast<CUtensorMapInterleave>(map.interleave()),
                     static_cast<CUtensorMapSwizzle>(map.swizzle()),
                     static_cast<CUtensorMapL2promotion>(map.l2_promotion()),
                     static_cast<CUtensorMapFloatOOBfill>(map.fill())));
  static_assert(sizeof encoded == kTensorMapBytes);
  return std::string(reinterpret_cast<const char*>(&encoded), sizeof encoded);
}

absl::Status Module::LaunchOne(size_t kernel, std::vector<CUdeviceptr> arguments,
                               CUstream stream) const {
  std::vector<void*> pointers;
  pointers.reserve(arguments.size());
  for (CUdeviceptr& argument : arguments) pointers.push_back(&argument);
  return CU(cuLaunchKernel, kernels_[kernel], 1, 1, 1, 1, 1, 1, 0, stream, pointers.data(),
            nullptr);
}

}  // namespace kernseal::cuda
