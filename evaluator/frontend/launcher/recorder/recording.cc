#include "evaluator/frontend/launcher/recorder/recording.h"

#include <cxxabi.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <memory>
#include <utility>

#include "absl/strings/str_replace.h"
#include "absl/strings/strip.h"
#include "base/limits.h"
#include "base/text.h"
#include "evaluator/launch/fault.h"
#include "evaluator/launch/parameter.h"
#include "sandbox/channel.h"

namespace kernseal::recorder {
namespace {

// CUDA allows more than these only after cudaFuncSetAttribute.
constexpr int64_t kSharedBytesWithoutAsking = 48 << 10;
constexpr uint32_t kPortableClusterBlocks = 8;

Recording* the_recording = nullptr;

// With its template arguments and its parameters.
std::string Demangled(const std::string& symbol) {
  if (!symbol.starts_with("_Z")) return Printable(symbol);

  const std::unique_ptr<char, decltype(&std::free)> demangled(
      abi::__cxa_demangle(symbol.c_str(), nullptr, nullptr, nullptr), std::free);
  if (demangled == nullptr) return Printable(symbol);

  const absl::string_view without_result = absl::StripPrefix(demangled.get(), "void ");
  return Printable(absl::StrReplaceAll(without_result, {{"(anonymous namespace)::", ""}}));
}

std::string ShortName(const wire::Kernel& kernel) {
  return WithoutParameters(Demangled(kernel.symbol()));
}

// From anything with an x, a y and a z.
template <typename Size>
void SetSize(wire::Dim3& to, const Size& from) {
  to.set_x(from.x);
  to.set_y(from.y);
  to.set_z(from.z);
}

}  // namespace

Recording::Recording(wire::RecordRequest request)
    : request_(std::move(request)),
      list_(*reply_.add_lists()),
      steps_(list_.mutable_steps()),
      memory_(scope(), reply_, list_) {}

Recording& Recording::Start(wire::RecordRequest request) {
  the_recording = new Recording(std::move(request));
  return *the_recording;
}

Recording& Recording::Get() { return *the_recording; }

void Recording::Refuse(v1::Outcome outcome, const std::string& message, const std::string& call) {
  *reply_.mutable_fault() = MakeFault(outcome, message);
  reply_.mutable_fault()->set_log(call);
  Finish();
}

void Recording::Finish() {
  const std::string reply = reply_.SerializeAsString();
  sandbox::Channel(Fd(sandbox::kChannelFd)).Send(reply, absl::InfiniteFuture()).IgnoreError();
  _exit(0);
}

void Recording::StartTimedSteps() {
  steps_ = list_.mutable_steps();
  order_.StartList();
}

void Recording::RegisterFunction(const void* stub, const std::string& symbol) {
  const auto kernel = std::ranges::find(request_.kernels(), symbol, &wire::Kernel::symbol);
  if (kernel == request_.kernels().end()) return;

  const int64_t max_dynamic_bytes = kSharedBytesWithoutAsking - kernel->static_shared_bytes();
  functions_[stub] = {*kernel, max_dynamic_bytes};
}

void Recording::RegisterVariable(const void* shadow, const std::string& symbol, uint64_t bytes) {
  wire::Variable& variable = variables_[shadow];
  variable.set_symbol(symbol);
  variable.set_expression(Demangled(symbol));
  variable.set_bytes(bytes);
}

// A kernel's name has its parameters only if it is overloaded.
std::string Recording::NameOf(const wire::Kernel& kernel) const {
  const std::string short_name = ShortName(kernel);
  const auto overloads = std::ranges::count(request_.kernels(), short_name, &ShortName);
  return overloads > 1 ? Demangled(kernel.symbol()) : short_name;
}

Recording::Function& Recording::FunctionAt(const void* stub) {
  const auto found = functions_.find(stub);
  if (found == functions_.end()) {
    Refuse(v1::INVALID_PLAN, "the launcher uses a function that is not one of its kernels");
  }

  // A kernel gets its name at its first use.
  wire::Kernel& kernel = found->second.kernel;
  if (kernel.expression().empty()) kernel.set_expression(NameOf(kernel));
  return found->second;
}

const wire::Variable& Recording::VariableAt(const void* shadow, const char* call) {
  const auto found = variables_.find(shadow);
  if (found == variables_.end()) {
    const std::string message = absl::StrCat(call, " needs a __device__ or __constant__ variable");
    Refuse(v1::INVALID_PLAN, message, call);
  }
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
  if (!order_.HasStream(number)) {
    Refuse(v1::INVALID_PLAN, "the launcher uses a stream that it never created");
  }
  return number;
}

wire::Place Recording::PlaceOf(const void* address, const char* call) {
  const std::optional<wire::Place> place = memory_.Find(address);
  if (!place) {
    const std::string message = absl::StrCat(call, " is given an address that lies in no tensor");
    Refuse(v1::INVALID_PLAN, message, call);
  }
  return *place;
}

void* Recording::Allocate(uint64_t bytes, const char* call) {
  if (bytes == 0) return nullptr;
  void* const address = memory_.Allocate(bytes);

  const absl::Status fits = CheckScratch(list_, target().max_scratch_bytes());
  if (!fits.ok()) {
    Refuse(v1::INVALID_PLAN, Message(fits) + "; cudaFree gives nothing back here", call);
  }
  return address;
}

// Gives the kernel's index in the reply, which lists each kernel once.
uint32_t Recording::AddKernel(const wire::Kernel& kernel) {
  const auto& known = reply_.kernels();
  const auto found = std::ranges::find(known, kernel.symbol(), &wire::Kernel::symbol);
  const auto index = found - known.begin();

  if (index == known.size()) *reply_.add_kernels() = kernel;
  return static_cast<uint32_t>(index);
}

wire::Step& Recording::AddStep(cudaStream_t stream) {
  if (list_.steps_size() + list_.prepare_size() >= limits::kSteps) {
    Refuse(v1::INVALID_PLAN,
           absl::StrCat("more than ", limits::kSteps, " launches, memsets and copies"));
  }

  // Untimed steps run one after another, whatever their streams.
  wire::Step& step = *steps_->Add();
  const bool is_timed = steps_ == list_.mutable_steps();
  if (is_timed) order_.Place(StreamOf(stream), step);
  return step;
}

void Recording::Apply(const cudaLaunchAttribute& attribute, const Function& function,
                      wire::Launch& launch) {
  const cudaLaunchAttributeValue& value = attribute.val;
  switch (attribute.id) {
    case cudaLaunchAttributeClusterDimension: {
      SetSize(*launch.mutable_cluster(), value.clusterDim);
      const uint32_t blocks = value.clusterDim.x * value.clusterDim.y * value.clusterDim.z;
      if (blocks > kPortableClusterBlocks && !function.large_clusters) {
        Refuse(v1::INVALID_PLAN,
               "a cluster of over 8 blocks needs cudaFuncAttributeNonPortableClusterSizeAllowed");
      }
      return;
    }

    case cudaLaunchAttributeCooperative:
      launch.set_cooperative(value.cooperative != 0);
      return;

    case cudaLaunchAttributeProgrammaticStreamSerialization:
      launch.set_programmatic(value.programmaticStreamSerializationAllowed != 0);
      return;

    case cudaLaunchAttributePreferredSharedMemoryCarveout:
      launch.set_carveout(value.sharedMemCarveout);
      return;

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

    default: {
      const int id = static_cast<int>(attribute.id);
      Refuse(v1::FORBIDDEN, absl::StrCat("launch attribute ", id, " cannot be recorded"));
    }
  }
}

void Recording::Launch(const void* stub, const Configuration& configuration, void** arguments,
                       std::span<const cudaLaunchAttribute> attributes) {
  const Function& function = FunctionAt(stub);
  const wire::Kernel& kernel = function.kernel;

  const size_t shared_bytes = configuration.shared_bytes;
  const int64_t allowed_bytes = function.max_dynamic_shared_bytes;
  if (std::cmp_greater(shared_bytes, allowed_bytes)) {
    const std::string message =
        absl::StrCat(kernel.expression(), " is launched with ", shared_bytes,
                     " bytes of dynamic shared memory, but may have ", allowed_bytes,
                     ". cudaFuncSetAttribute raises that");
    Refuse(v1::INVALID_PLAN, message);
  }

  wire::Launch& launch = *AddStep(configuration.stream).mutable_launch();
  launch.set_kernel(AddKernel(kernel));
  SetSize(*launch.mutable_grid(), configuration.grid);
  SetSize(*launch.mutable_block(), configuration.block);
  launch.set_shared_bytes(shared_bytes);

  // The launch's own carveout, if it has one, replaces the kernel's.
  if (function.carveout >= 0) launch.set_carveout(function.carveout);
  for (const cudaLaunchAttribute& attribute : attributes) Apply(attribute, function, launch);

  for (int i = 0; i < kernel.parameters_size(); ++i) {
    *launch.add_arguments() = memory_.Capture(arguments[i], kernel.parameters(i).bytes());
  }
}

void Recording::Fill(void* to, int value, uint64_t bytes, cudaStream_t stream, const char* call) {
  if (bytes == 0) return;

  wire::Fill& fill = *AddStep(stream).mutable_fill();
  *fill.mutable_to() = PlaceOf(to, call);
  fill.set_value(static_cast<uint8_t>(value));
  fill.set_bytes(bytes);

  memory_.Use(fill.to());
}

// The addresses say which way a copy goes, whatever cudaMemcpyKind the launcher gave.
void Recording::Copy(void* to, const void* from, uint64_t bytes, cudaStream_t stream,
                     const char* call) {
  if (bytes == 0) return;
  const std::optional<wire::Place> source = memory_.Find(from);
  const std::optional<wire::Place> destination = memory_.Find(to);

  if (source && !destination) {
    constexpr char kReason[] =
        " on the host. A launcher runs before any data exists, so it can depend only on shapes";
    Refuse(v1::FORBIDDEN, absl::StrCat(call, " reads ", memory_.NameOf(*source), kReason), call);
  }
  if (!destination) {
    std::memmove(to, from, bytes);
    return;
  }
  if (!source) {
    Upload(*destination, from, bytes, stream, call);
    return;
  }

  wire::Copy& copy = *AddStep(stream).mutable_copy();
  *copy.mutable_to() = *destination;
  *copy.mutable_from() = *source;
  copy.set_bytes(bytes);

  memory_.Use(*destination);
  memory_.Use(*source);
}

// Keeps the host's bytes as a table of the list, and adds a copy from that table.
void Recording::Upload(const wire::Place& to, const void* from, uint64_t bytes, cudaStream_t stream,
                       const char* call) {
  const uint64_t bytes_left = limits::kUploadBytes - uploaded_bytes_;
  if (bytes > bytes_left || list_.tables_size() >= limits::kSteps) {
    const std::string message =
        absl::StrCat("the uploads are over the limit of ", SizeText(limits::kUploadBytes),
                     ", or of ", limits::kSteps, " calls");
    Refuse(v1::INVALID_PLAN, message, call);
  }
  uploaded_bytes_ += bytes;

  // An upload is untimed unless an earlier step could tell that it was done first. Any kernel can
  // read a variable, but only one that is given its address can read scratch.
  const bool to_variable = to.space() == wire::SPACE_SYMBOL;
  const bool untimed = to_variable ? list_.steps().empty() : memory_.IsUnusedScratch(to);
  wire::Step& step = untimed ? *list_.add_prepare() : AddStep(stream);

  wire::Copy& copy = *step.mutable_copy();
  *copy.mutable_to() = to;
  copy.mutable_from()->set_space(wire::SPACE_TABLE);
  copy.mutable_from()->set_index(list_.tables_size());
  copy.set_bytes(bytes);

  *list_.add_tables() = memory_.Capture(from, bytes);
}

}  // namespace kernseal::recorder
