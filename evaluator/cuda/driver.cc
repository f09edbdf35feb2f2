#include "evaluator/cuda/driver.h"

#include <algorithm>
#include <optional>

#include "absl/strings/escaping.h"
#include "base/file.h"
#include "base/shared_library.h"
#include "evaluator/launch/launch_list.h"

namespace kernseal::cuda {
namespace {

// The driver gives its version as 1000 * major + 10 * minor.
constexpr int kVersionsForEachMajor = 1000;
constexpr int kOldestVersion = 13 * kVersionsForEachMajor;

Driver& MutableApi() {
  static Driver driver;
  return driver;
}

absl::Status FindFunctions(const SharedLibrary& library) {
#define KERNSEAL_FIND(name) RETURN_IF_ERROR(library.Find(KERNSEAL_QUOTE(name), MutableApi().name));
  KERNSEAL_DRIVER(KERNSEAL_FIND)
  return absl::OkStatus();
}

absl::Status Initialize(const std::string& path) {
  ASSIGN_OR_RETURN(const SharedLibrary library, SharedLibrary::Open(path));
  RETURN_IF_ERROR(
      WithContext(FindFunctions(library), "CUDA 13 needs a driver of release 580 or later"));

  const CUresult result = Api().cuInit(0);
  if (result == CUDA_ERROR_NO_DEVICE || result == CUDA_ERROR_STUB_LIBRARY) {
    return absl::NotFoundError("the driver sees no GPU, as when MIG is on and has no instance");
  }
  RETURN_IF_ERROR(Check(result, "cuInit"));

  int version = 0;
  RETURN_IF_ERROR(CU(cuDriverGetVersion, &version));
  if (version >= kOldestVersion) return absl::OkStatus();
  return Unmet("the driver supports CUDA ", version / kVersionsForEachMajor,
               ", and 13 is needed, which takes release 580 or later");
}

// As NVML and nvidia-smi write it.
std::string UuidText(const CUuuid& uuid) {
  std::string text = absl::BytesToHexString(absl::string_view(uuid.bytes, sizeof uuid.bytes));
  // From the back, so that each dash leaves the places of the others alone.
  for (const size_t dash : {20, 16, 12, 8}) text.insert(dash, "-");
  return "GPU-" + text;
}

// Empty if the kernel has no such parameter.
std::optional<size_t> ParameterBytes(CUfunction function, int index) {
  size_t offset = 0;
  size_t bytes = 0;
  const CUresult result = Api().cuFuncGetParamInfo(function, index, &offset, &bytes);
  if (result != CUDA_SUCCESS) return std::nullopt;
  return bytes;
}

bool HasDeclaredParameters(CUfunction function, const wire::Kernel& kernel) {
  for (int i = 0; i < kernel.parameters_size(); ++i) {
    const std::optional<size_t> bytes = ParameterBytes(function, i);
    if (!bytes || *bytes != kernel.parameters(i).bytes()) return false;
  }

  const bool has_more = ParameterBytes(function, kernel.parameters_size()).has_value();
  return !has_more;
}

std::vector<CUlaunchAttribute> AttributesOf(const wire::Launch& launch, bool may_overlap) {
  std::vector<CUlaunchAttribute> attributes;
  const auto add = [&](CUlaunchAttributeID id) -> CUlaunchAttributeValue& {
    return attributes.emplace_back(CUlaunchAttribute{.id = id}).value;
  };

  if (launch.has_cluster()) {
    const wire::Dim3& cluster = launch.cluster();
    CUlaunchAttributeValue& value = add(CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION);
    value.clusterDim = {cluster.x(), cluster.y(), cluster.z()};
  }
  if (launch.cooperative()) {
    CUlaunchAttributeValue& value = add(CU_LAUNCH_ATTRIBUTE_COOPERATIVE);
    value.cooperative = 1;
  }
  if (launch.programmatic() && may_overlap) {
    CUlaunchAttributeValue& value = add(CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION);
    value.programmaticStreamSerializationAllowed = 1;
  }
  if (launch.has_carveout()) {
    CUlaunchAttributeValue& value = add(CU_LAUNCH_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT);
    value.sharedMemCarveout = launch.carveout();
  }
  return attributes;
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
  if (text == nullptr) text = "unknown error";
  return absl::StrCat(text, " (CUDA error ", static_cast<int>(result), ")");
}

absl::Status Check(CUresult result, const char* call) {
  if (result == CUDA_SUCCESS) return absl::OkStatus();

  const std::string message = absl::StrCat(call, ": ", Describe(result));
  if (result == CUDA_ERROR_OUT_OF_MEMORY) return absl::ResourceExhaustedError(message);
  return absl::InternalError(message);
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
    uuids.push_back(UuidText(uuid));
  }
  return uuids;
}

absl::StatusOr<Context> Context::Open(const std::string& uuid) {
  ASSIGN_OR_RETURN(const std::vector<std::string> uuids, ListUuids());
  const auto found = std::ranges::find(uuids, uuid);
  if (found == uuids.end()) return Unmet("there is no GPU ", uuid);
  const int ordinal = static_cast<int>(found - uuids.begin());

  Context context;
  RETURN_IF_ERROR(CU(cuDeviceGet, &context.device_, ordinal));
  RETURN_IF_ERROR(CU(cuDevicePrimaryCtxRetain, &context.context_, context.device_));
  RETURN_IF_ERROR(context.MakeCurrent());
  RETURN_IF_ERROR(CU(cuStreamCreate, &context.stream_, CU_STREAM_NON_BLOCKING));
  return context;
}

absl::StatusOr<Context> Context::OpenAnother() const {
  Context other = *this;
  RETURN_IF_ERROR(CU(cuCtxCreate, &other.context_, nullptr, 0, device_));
  RETURN_IF_ERROR(CU(cuStreamCreate, &other.stream_, CU_STREAM_NON_BLOCKING));
  return other;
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
    RETURN_IF_ERROR(module->AddVariable(variable));
  }

  const int max_shared = context.Attribute(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN);
  for (const wire::Kernel& kernel : source.kernels()) {
    RETURN_IF_ERROR(module->AddKernel(kernel, max_shared));
  }
  return module;
}

absl::Status Module::AddVariable(const wire::Variable& variable) {
  CUdeviceptr address = 0;
  size_t bytes = 0;
  CUmodule cubin = cubins_.at(variable.cubin());
  RETURN_IF_ERROR(CU(cuModuleGetGlobal, &address, &bytes, cubin, variable.symbol().c_str()));
  if (bytes < variable.bytes()) {
    return Invalid(variable.expression(), " is smaller than the launcher says");
  }

  variables_.push_back(address);
  return absl::OkStatus();
}

absl::Status Module::AddKernel(const wire::Kernel& kernel, int max_shared_bytes) {
  CUmodule cubin = cubins_.at(kernel.cubin());
  CUfunction function = nullptr;
  RETURN_IF_ERROR(CU(cuModuleGetFunction, &function, cubin, kernel.symbol().c_str()));
  RETURN_IF_ERROR(CU(cuFuncLoad, function));

  // A launch may have all the shared memory that the kernel's static arrays leave.
  const int static_bytes = Attribute(function, CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES);
  RETURN_IF_ERROR(CU(cuFuncSetAttribute, function, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
                     max_shared_bytes - static_bytes));

  // The driver copies as many bytes as the binary says, whatever the front end said.
  if (!HasDeclaredParameters(function, kernel)) {
    return Invalid("the parameters of ", kernel.expression(), " are not those that it declares");
  }

  kernels_.push_back(function);
  return absl::OkStatus();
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

  std::vector<CUlaunchAttribute> attributes = AttributesOf(launch, may_overlap);
  if (attributes.empty()) {
    return CU(cuLaunchKernel, kernel, grid.x(), grid.y(), grid.z(), block.x(), block.y(), block.z(),
              launch.shared_bytes(), stream, arguments.pointers(), nullptr);
  }

  const CUlaunchConfig config{
      .gridDimX = grid.x(),
      .gridDimY = grid.y(),
      .gridDimZ = grid.z(),
      .blockDimX = block.x(),
      .blockDimY = block.y(),
      .blockDimZ = block.z(),
      .sharedMemBytes = launch.shared_bytes(),
      .hStream = stream,
      .attrs = attributes.data(),
      .numAttrs = static_cast<unsigned>(attributes.size()),
  };
  return CU(cuLaunchKernelEx, &config, kernel, arguments.pointers(), nullptr);
}

absl::Status Module::LaunchOne(size_t kernel, std::vector<CUdeviceptr> arguments,
                               CUstream stream) const {
  std::vector<void*> pointers;
  pointers.reserve(arguments.size());
  for (CUdeviceptr& argument : arguments) pointers.push_back(&argument);

  CUfunction function = kernels_[kernel];
  return CU(cuLaunchKernel, function, 1, 1, 1, 1, 1, 1, 0, stream, pointers.data(), nullptr);
}

absl::StatusOr<std::string> Encode(const wire::TensorMap& map, uint64_t address) {
  // With one dimension there are no strides, and the driver still wants an array.
  std::vector<cuuint64_t> strides(map.strides().begin(), map.strides().end());
  strides.push_back(0);

  const auto type = static_cast<CUtensorMapDataType>(map.type());
  const auto interleave = static_cast<CUtensorMapInterleave>(map.interleave());
  const auto swizzle = static_cast<CUtensorMapSwizzle>(map.swizzle());
  const auto promotion = static_cast<CUtensorMapL2promotion>(map.l2_promotion());
  const auto fill = static_cast<CUtensorMapFloatOOBfill>(map.fill());
  void* const base = reinterpret_cast<void*>(address);

  CUtensorMap encoded{};
  static_assert(sizeof encoded == kTensorMapBytes);
  RETURN_IF_ERROR(CU(cuTensorMapEncodeTiled, &encoded, type, map.sizes_size(), base,
                     map.sizes().data(), strides.data(), map.box().data(),
                     map.element_strides().data(), interleave, swizzle, promotion, fill));
  return std::string(reinterpret_cast<const char*>(&encoded), sizeof encoded);
}

}  // namespace kernseal::cuda
