#include "evaluator/frontend/launcher/recorder/recording.h"

#include <cxxabi.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <memory>

#include "absl/strings/str_replace.h"
#include "absl/strings/strip.h"
#include "base/limits.h"
#include "base/text.h"
#include "evaluator/launch/fault.h"
#include "evaluator/launch/parameter.h"
#include "sandbox/channel.h"

namespace kernseal::recorder {
namespace {

constexpr int64_t kSharedBytesWithoutAsking = 48 << 10;
constexpr uint32_t kPortableClusterBlocks = 8;

Recording* the_recording = nullptr;

// With its template arguments and its parameters.
std::string Demangled(const std::string& symbol) {
  const std::unique_ptr<char, decltype(&std::free)> demangled(
      symbol.starts_with("_Z") ? abi::__cxa_demangle(symbol.c_str(), nullptr, nullptr, nullptr)
                               : nullptr,
      std::free);
  if (demangled == nullptr) return Printable(symbol);
  return Printable(absl::StrReplaceAll(absl::StripPrefix(demangled.get(), "void "),
                                       {{"(anonymous namespace)::", ""}}));
}

void Set(wire::Dim3& size, uint32_t x, uint32_t y, uint32_t z) {
  size.set_x(x);
  size.set_y(y);
  size.set_z(z);
}

}  // namespace

Recording::Recording(wire::RecordRequest request)
    : request_(std::move(request)),
      list_(*reply_.add_lists()),
      steps_(list_.mutable_steps()),
      memory_(scope(), reply_, list_) {}

Recording& Recording::Start(wire::RecordRequest request) {
  return *(the_recording = new Recording(std::move(request)));
}

Recording& Recording::Get() { return *the_recording; }

void Recording::Refuse(v1::Outcome outcome, const std::string& message, const std::string& call) {
  *reply_.mutable_fault() = MakeFault(outcome, message);
  reply_.mutable_fault()->set_log(call);
  Finish();
}

void Recording::Finish() {
  sandbox::Channel(Fd(sandbox::kChannelFd))
      .Send(reply_.SerializeAsString(), absl::InfiniteFuture())
      .IgnoreError();
  _exit(0);
}

void Recording::StartTimedSteps() {
  steps_ = list_.mutable_steps();
  order_.StartList();
}

void Recording::RegisterFunction(const void* stub, const std::string& symbol) {
  const auto kernel = std::ranges::find(request_.kernels(), symbol, &wire::Kernel::symbol);
  if (kernel == request_.kernels().end()) return;
  functions_[stub] = {*kernel, kSharedBytesWithoutAsking - kernel->static_shared_bytes()};
}

void Recording::RegisterVariable(const void* shadow, const std::string& symbol, uint64_t bytes) {
  wire::Variable& variable = variables_[shadow];
  variable.set_symbol(symbol);
  variable.set_expression(Demangled(symbol));
  variable.set_bytes(bytes);
}

Recording::Function& Recording::FunctionAt(const void* stub) {
  const auto found = functions_.find(stub);
  if (found == functions_.end())
    Refuse(v1::INVALID_PLAN, "the launcher uses a function that is not one of its kernels");
  wire::Kernel& kernel = found->second.kernel;
  if (!kernel.expression().empty()) return found->second;
  const std::string name = WithoutParameters(Demangled(kernel.symbol()));
  const auto overloads = std::ranges::count(
      request_.kernels(), name,
      [](const wire::Kernel& other) { return WithoutParameters(Demangled(other.symbol())); });
  kernel.set_expression(overloads > 1 ? Demangled(kernel.symbol()) : name);
  return found->second;
}

const wire::Variable& Recording::VariableAt(const void* shadow, const char* call) {
  const auto found = variables_.find(shadow);
  if (found == variables_.end())
    Refuse(v1::INVALID_PLAN, absl::StrCat(call, " needs a __device__ or __constant__ variable"),
           call);
  return found->second;
}

char* Recording::AddressOfVariable(const void* shadow, const char* call) {
  return static_cast<char*>(memory_.AddressOf(VariableAt(shadow, call)));
}

uint64_t Recording::BytesOfVariable(const void* shadow, const char* call) {
  return VariableAt(shadow, call).bytes();
}

size_t Recording::StreamOf(cudaStream_t stream) {
  if (stream == nullptr || stream == cudaStreamLegacy || stream == cudaStreamPerThread) return 0;
  const size_t number = reinterpret_cast<uintptr_t>(stream) - kFirstHandle;
  if (!order_.HasStream(number))
    Refuse(v1::INVALID_PLAN, "the launcher uses a stream that it never created");
  return number;
}

wire::Place Recording::PlaceOf(const void* address, const char* call) {
  const std::optional<wire::Place> place = memory_.Find(address);
  if (!place)
    Refuse(v1::INVALID_PLAN, absl::StrCat(call, " is given an address that lies in no tensor"),
           call);
  return *place;
}

void* Recording::Allocate(uint64_t bytes, const char* call) {
  if (bytes == 0) return nullptr;
  void* const address = memory_.Allocate(bytes);
  if (const absl::Status status = CheckScratch(list_, target()); !status.ok())
    Refuse(v1::INVALID_PLAN, Message(status) + "; cudaFree gives nothing back here", call);
  return address;
}

wire::Step& Recording::AddStep(cudaStream_t stream) {
  if (list_.steps_size() + list_.prepare_size() >= limits::kSteps)
    Refuse(v1::INVALID_PLAN,
           absl::StrCat("more than ", limits::kSteps, " launches, memsets and copies"));
  wire::Step& step = *steps_->Add();
  if (steps_ == list_.mutable_steps()) order_.Place(StreamOf(stream), step);
  return step;
}

void Recording::Apply(const cudaLaunchAttribute& attribute, const Function& function,
                      wire::Launch& launch) {
  const cudaLaunchAttributeValue& value = attribute.val;
  switch (attribute.id) {
    case cudaLaunchAttributeClusterDimension:
      Set(*launch.mutable_cluster(), value.clusterDim.x, value.clusterDim.y, value.clusterDim.z);
      if (value.clusterDim.x * value.clusterDim.y * value.clusterDim.z > kPortableClusterBlocks &&
          !function.large_clusters) {
        Refuse(v1::INVALID_PLAN,
               "a cluster of over 8 blocks needs cudaFuncAttributeNonPortableClusterSizeAllowed");
      }
      return;
    case cudaLaunchAttributeCooperative:
      return launch.set_cooperative(value.cooperative != 0);
    case cudaLaunchAttributeProgrammaticStreamSerialization:
      return launch.set_programmatic(value.programmaticStreamSerializationAllowed != 0);
    case cudaLaunchAttributePreferredSharedMemoryCarveout:
      return launch.set_carveout(value.sharedMemCarveout);
    case cudaLaunchAttributeAccessPolicyWindow:
      Refuse(v1::FORBIDDEN, kNoPersistence, "cudaLaunchAttributeAccessPolicyWindow");
    // Hints, which a launch is right without.
    case cudaLaunchAttributeIgnore:
    case cudaLaunchAttributePriority:
    case cudaLaunchAttributeClusterSchedulingPolicyPreference:
    case cudaLaunchAttributePreferredClusterDimension:
    case cudaLaunchAttributeMemSyncDomain:
    case cudaLaunchAttributeMemSyncDomainMap:
      return;
    default:
      Refuse(v1::FORBIDDEN, absl::StrCat("launch attribute ", static_cast<int>(attribute.id),
                                         " cannot be recorded"));
  }
}

void Recording::Launch(const void* stub, const Configuration& configuration, void** arguments,
                       std::span<const cudaLaunchAttribute> attributes) {
  const Function& function = FunctionAt(stub);
  const wire::Kernel& kernel = function.kernel;
  if (std::cmp_greater(configuration.shared_bytes, function.max_dynamic_shared_bytes)) {
    Refuse(v1::INVALID_PLAN,
           absl::StrCat(kernel.expression(), " is launched with ", configuration.shared_bytes,
                        " bytes of dynamic shared memory, but may have ",
                        function.max_dynamic_shared_bytes, ". cudaFuncSetAttribute raises that"));
  }
  wire::Launch& launch = *AddStep(configuration.stream).mutable_launch();
  launch.set_kernel(std::ranges::find(reply_.kernels(), kernel.symbol(), &wire::Kernel::symbol) -
                    reply_.kernels().begin());
  if (std::cmp_equal(launch.kernel(), reply_.kernels_size())) *reply_.add_kernels() = kernel;
  Set(*launch.mutable_grid(), configuration.grid.x, configuration.grid.y, configuration.grid.z);
  Set(*launch.mutable_block(), configuration.block.x, configuration.block.y, configuration.block.z);
  launch.set_shared_bytes(configuration.shared_bytes);
  if (function.carveout >= 0) launch.set_carveout(function.carveout);
  for (const cudaLaunchAttribute& attribute : attributes) Apply(attribute, function, launch);
  for (int i = 0; i < kernel.parameters_size(); ++i)
    *launch.add_arguments() = memory_.Capture(arguments[i], kernel.parameters(i).bytes());
}

void Recording::Fill(void* to, int value, uint64_t bytes, cudaStream_t stream, const char* call) {
  if (bytes == 0) return;
  wire::Fill& fill = *AddStep(stream).mutable_fill();
  memory_.Use(*fill.mutable_to() = PlaceOf(to, call));
  fill.set_value(static_cast<uint8_t>(value));
  fill.set_bytes(bytes);
}

void Recording::Copy(void* to, const void* from, uint64_t bytes, cudaStream_t stream,
                     const char* call) {
  if (bytes == 0) return;
  const std::optional<wire::Place> source = memory_.Find(from);
  const std::optional<wire::Place> destination = memory_.Find(to);
  if (source && !destination) {
    Refuse(v1::FORBIDDEN,
           absl::StrCat(call, " reads ", memory_.NameOf(*source),
                        " on the host. A launcher runs before any data exists, so it can depend "
                        "only on shapes"),
           call);
  }
  if (!destination) {
    std::memmove(to, from, bytes);
  } else if (!source) {
    Upload(*destination, from, bytes, stream, call);
  } else {
    wire::Copy& copy = *AddStep(stream).mutable_copy();
    memory_.Use(*copy.mutable_to() = *destination);
    memory_.Use(*copy.mutable_from() = *source);
    copy.set_bytes(bytes);
  }
}

void Recording::Upload(const wire::Place& to, const void* from, uint64_t bytes, cudaStream_t stream,
                       const char* call) {
  if (bytes > limits::kUploadBytes - uploaded_ || list_.tables_size() >= limits::kSteps)
    Refuse(v1::INVALID_PLAN,
           absl::StrCat("the uploads are over the limit of ", SizeText(limits::kUploadBytes),
                        ", or of ", limits::kSteps, " calls"),
           call);
  uploaded_ += bytes;
  // Any kernel can read a variable, but only one that is given its address can read scratch.
  const bool early =
      to.space() == wire::SPACE_SYMBOL ? list_.steps().empty() : memory_.IsUnusedScratch(to);
  wire::Copy& copy = *(early ? *list_.add_prepare() : AddStep(stream)).mutable_copy();
  *copy.mutable_to() = to;
  copy.mutable_from()->set_space(wire::SPACE_TABLE);
  copy.mutable_from()->set_index(list_.tables_size());
  copy.set_bytes(bytes);
  *list_.add_tables() = memory_.Capture(from, bytes);
}

}  // namespace kernseal::recorder
