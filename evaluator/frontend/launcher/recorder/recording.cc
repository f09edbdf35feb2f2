#include "evaluator/frontend/launcher/recorder/recording.h"

#include <cxxabi.h>
#include <ucontext.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstdlib>
#include <cstring>
#include <memory>
#include <utility>

#include "absl/strings/str_replace.h"
#include "absl/strings/strip.h"
#include "base/text.h"
#include "evaluator/launch/fault.h"
#include "evaluator/launch/parameter.h"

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

// Two extensions may each have a kernel of one symbol.
template <typename Kernels>
auto FindKernel(const Kernels& kernels, uint32_t cubin, const std::string& symbol) {
  return std::ranges::find_if(kernels, [&](const wire::Kernel& kernel) {
    return kernel.cubin() == cubin && kernel.symbol() == symbol;
  });
}

// Explains a crash that comes from following a stand-in address. The processor does not report an
// address of that form, but a register holds it.
void OnBadAccess(int signal, siginfo_t* info, void* context) {
  Recording& recording = Recording::Get();
  const bool address_unreported = info->si_code == SI_KERNEL;
  const auto& registers = static_cast<ucontext_t*>(context)->uc_mcontext.gregs;

  for (const greg_t value : registers) {
    if (address_unreported && recording.memory().Find(reinterpret_cast<void*>(value))) {
      recording.Refuse(v1::FORBIDDEN,
                       "the launcher follows a device pointer on the host. It runs before any data "
                       "exists, so it can depend only on shapes");
    }
  }

  // The default action is back, so this ends the process.
  raise(signal);
}

}  // namespace

void ExplainBadAccesses() {
  struct sigaction action{};
  action.sa_sigaction = OnBadAccess;
  action.sa_flags = static_cast<int>(SA_SIGINFO | SA_RESETHAND);
  for (const int signal : {SIGSEGV, SIGBUS}) sigaction(signal, &action, nullptr);
}

wire::Step UploadStep(const wire::Place& to, uint32_t table, uint64_t bytes) {
  wire::Step step;
  wire::Copy& copy = *step.mutable_copy();
  *copy.mutable_to() = to;
  copy.mutable_from()->set_space(wire::SPACE_TABLE);
  copy.mutable_from()->set_index(table);
  copy.set_bytes(bytes);
  return step;
}

Recording::Recording(wire::Target target)
    : target_(std::move(target)),
      list_(*reply_.add_lists()),
      memory_(*list_.mutable_tensor_maps()) {
  the_recording = this;
}

Recording& Recording::Get() { return *the_recording; }

void Recording::Refuse(v1::Outcome outcome, const std::string& message, const std::string& call) {
  wire::Fault fault = MakeFault(outcome, message);
  fault.set_log(call);
  End(fault);
  _exit(1);
}

void Recording::Expect(const google::protobuf::RepeatedPtrField<wire::Kernel>& kernels,
                       uint32_t first_cubin) {
  expected_kernels_.insert(expected_kernels_.end(), kernels.begin(), kernels.end());
  first_cubin_ = first_cubin;
}

void Recording::RegisterFunction(uint32_t unit, const void* stub, const std::string& symbol) {
  const auto kernel = FindKernel(expected_kernels_, first_cubin_ + unit, symbol);
  if (kernel == expected_kernels_.end()) return;

  const int64_t max_dynamic_bytes = kSharedBytesWithoutAsking - kernel->static_shared_bytes();
  functions_[stub] = {*kernel, max_dynamic_bytes};
}

void Recording::RegisterVariable(uint32_t unit, const void* shadow, const std::string& symbol,
                                 uint64_t bytes) {
  wire::Variable& variable = variables_[shadow].declared;
  variable.set_symbol(symbol);
  variable.set_expression(Demangled(symbol));
  variable.set_bytes(bytes);
  variable.set_cubin(first_cubin_ + unit);
}

// A kernel's name has its parameters only if it is overloaded.
std::string Recording::NameOf(const wire::Kernel& kernel) const {
  const std::string short_name = ShortName(kernel);
  const auto is_overload = [&](const wire::Kernel& other) {
    const bool is_sibling = other.cubin() == kernel.cubin() && other.symbol() != kernel.symbol();
    return is_sibling && ShortName(other) == short_name;
  };
  return std::ranges::any_of(expected_kernels_, is_overload) ? Demangled(kernel.symbol())
                                                             : short_name;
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

Recording::Variable& Recording::VariableAt(const void* shadow, const char* call) {
  const auto found = variables_.find(shadow);
  if (found == variables_.end()) {
    const std::string message = absl::StrCat(call, " needs a __device__ or __constant__ variable");
    Refuse(v1::INVALID_PLAN, message, call);
  }
  return found->second;
}

char* Recording::AddressOfVariable(const void* shadow, const char* call) {
  Variable& variable = VariableAt(shadow, call);
  if (variable.address != nullptr) return variable.address;

  wire::Place start;
  start.set_space(wire::SPACE_SYMBOL);
  start.set_index(reply_.variables_size());

  const wire::Variable& declared = *reply_.add_variables() = variable.declared;
  variable.address =
      static_cast<char*>(memory_.Add(start, declared.bytes(), declared.expression()));
  return variable.address;
}

uint64_t Recording::BytesOfVariable(const void* shadow, const char* call) {
  return VariableAt(shadow, call).declared.bytes();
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

// Gives the kernel's index in the reply, which lists each kernel once.
uint32_t Recording::AddKernel(const wire::Kernel& kernel) {
  const auto& known = reply_.kernels();
  const auto found = FindKernel(known, kernel.cubin(), kernel.symbol());
  const auto index = found - known.begin();

  if (index == known.size()) *reply_.add_kernels() = kernel;
  return static_cast<uint32_t>(index);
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

  wire::Step step;
  wire::Launch& launch = *step.mutable_launch();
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
  AddStep(std::move(step), configuration.stream);
}

void Recording::Fill(void* to, int value, uint64_t bytes, cudaStream_t stream, const char* call) {
  if (bytes == 0) return;

  wire::Step step;
  wire::Fill& fill = *step.mutable_fill();
  *fill.mutable_to() = PlaceOf(to, call);
  fill.set_value(static_cast<uint8_t>(value));
  fill.set_bytes(bytes);

  memory_.Use(fill.to());
  AddStep(std::move(step), stream);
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
    Refuse(v1::FORBIDDEN, absl::StrCat(call, " reads ", memory_.NameAt(from), kReason), call);
  }
  if (!destination) {
    std::memmove(to, from, bytes);
    return;
  }
  if (!source) {
    Upload(*destination, from, bytes, stream, call);
    return;
  }

  wire::Step step;
  wire::Copy& copy = *step.mutable_copy();
  *copy.mutable_to() = *destination;
  *copy.mutable_from() = *source;
  copy.set_bytes(bytes);

  memory_.Use(*destination);
  memory_.Use(*source);
  AddStep(std::move(step), stream);
}

}  // namespace kernseal::recorder
