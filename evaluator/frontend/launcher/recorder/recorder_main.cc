// Runs a launcher once, for one case, against the stand-in runtime. Submitted host code runs
// natively in this process, which has no GPU and no data.

#include <dlfcn.h>

#include <algorithm>
#include <cstdio>
#include <string>
#include <vector>

#include "absl/strings/str_join.h"
#include "base/limits.h"
#include "evaluator/frontend/launcher/recorder/include/kernseal_launcher.h"
#include "evaluator/frontend/launcher/recorder/launcher_recording.h"
#include "evaluator/launch/parameter.h"
#include "sandbox/channel.h"
#include "sandbox/seccomp.h"

namespace kernseal::recorder {
namespace {

using kernseal_recording::Entry;
using kernseal_recording::kCodesForEachSize;

// The worker hands the compiled launcher over as this descriptor.
constexpr char kLauncherPath[] = "/proc/self/fd/4";

// The tensors, or only the weights, and then the numbers.
std::vector<std::string> ArgumentNames(const wire::Scope& scope, bool only_weights) {
  std::vector<std::string> names;
  for (const wire::Scope::Tensor& tensor : scope.tensors()) {
    if (tensor.weight() || !only_weights) names.push_back(tensor.name());
  }
  names.insert(names.end(), scope.numbers().begin(), scope.numbers().end());
  return names;
}

// The bytes to pass for the scope's tensor or number `name`, to a parameter with this code.
absl::StatusOr<std::string> EncodeArgument(const LauncherRecording& recording,
                                           const std::string& name, int code) {
  const wire::Scope& scope = recording.scope();
  wire::Parameter parameter;
  parameter.set_bytes(code / kCodesForEachSize);
  parameter.set_kind(static_cast<wire::ParameterKind>(code % kCodesForEachSize));

  const auto tensor = std::ranges::find(scope.tensors(), name, &wire::Scope::Tensor::name);
  if (tensor != scope.tensors().end()) {
    if (parameter.kind() != wire::PARAMETER_KIND_POINTER) return Invalid("it must be a pointer");
    return BytesOf(recording.AddressOfTensor(tensor - scope.tensors().begin()));
  }

  const bool takes_real = parameter.kind() == wire::PARAMETER_KIND_FLOAT;
  if (scope.reals().contains(name)) {
    if (!takes_real) return Invalid("it must be a float or a double");
    return EncodeReal(scope.reals().at(name), parameter);
  }

  if (takes_real) return EncodeReal(static_cast<double>(scope.integers().at(name)), parameter);
  const bool takes_integer = parameter.kind() > wire::PARAMETER_KIND_POINTER;
  if (!takes_integer) return Invalid("it must be an integer");
  return EncodeInteger(scope.integers().at(name), parameter);
}

bool IsHostFunction(const Recording& recording, const Entry& entry) {
  return entry.function != nullptr && !recording.IsKernel(entry.function);
}

// Leaves out the stream that an entry point may take last.
int CountWithoutStream(const Entry& entry) {
  if (entry.count <= 0) return entry.count;
  const bool takes_stream = entry.codes[entry.count - 1] == kernseal_recording::kStream;
  return takes_stream ? entry.count - 1 : entry.count;
}

// Calls the entry point with the scope's values of `names`, or refuses one that cannot take them.
void Call(LauncherRecording& recording, const std::string& function, const Entry& entry,
          const std::vector<std::string>& names) {
  const std::string wanted = absl::StrCat("void ", function, "(", absl::StrJoin(names, ", "), ")");
  if (!IsHostFunction(recording, entry)) {
    const std::string message =
        absl::StrCat("there must be a host function ", wanted,
                     ", in no namespace, and neither a template nor overloaded");
    recording.Refuse(v1::INVALID_PLAN, message, function);
  }
  if (CountWithoutStream(entry) != std::ssize(names)) {
    const std::string message = absl::StrCat(function, " takes ", entry.count,
                                             " arguments, but this problem calls ", wanted);
    recording.Refuse(v1::INVALID_PLAN, message, function);
  }

  std::vector<std::string> values;
  for (size_t i = 0; i < names.size(); ++i) {
    const absl::StatusOr<std::string> value = EncodeArgument(recording, names[i], entry.codes[i]);
    if (!value.ok()) {
      const std::string message =
          absl::StrCat("argument ", names[i], " of ", wanted, ": ", value.status().message());
      recording.Refuse(v1::INVALID_PLAN, message, function);
    }
    values.push_back(*value);
  }
  // The default stream, for an entry point that takes one.
  values.push_back(BytesOf(uintptr_t{0}));

  std::vector<void*> arguments;
  arguments.reserve(values.size());
  for (std::string& value : values) arguments.push_back(value.data());
  entry.call(entry.function, arguments.data());
}

// `name` is that of a function which KERNSEAL_EXPORT defines. Without one, the entry is empty.
Entry FindEntry(void* library, const char* name) {
  Entry entry{};
  const auto describe = reinterpret_cast<void (*)(Entry*)>(dlsym(library, name));
  if (describe != nullptr) describe(&entry);
  return entry;
}

absl::StatusOr<wire::RecordRequest> ReceiveRequest(sandbox::Channel& channel) {
  // An empty message tells the worker that this process has started.
  RETURN_IF_ERROR(channel.Send("", absl::InfiniteFuture()));
  ASSIGN_OR_RETURN(const sandbox::Packet packet,
                   channel.Receive(limits::kChildRequestBytes, absl::InfiniteFuture()));

  wire::RecordRequest request;
  const bool parsed = request.ParseFromString(packet.bytes);
  if (!parsed || request.scopes_size() != 1) return Internal("unreadable request");
  return request;
}

// Returns only if the launcher could not be started. Otherwise the recording ends the process.
absl::Status Record() {
  sandbox::Channel channel{Fd(sandbox::kChannelFd)};
  RETURN_IF_ERROR(sandbox::DropStartUpCalls());
  ASSIGN_OR_RETURN(const wire::RecordRequest request, ReceiveRequest(channel));
  LauncherRecording recording(request);

  // Nothing flushes what the launcher prints, since the process ends by _exit or by a signal.
  std::setvbuf(stdout, nullptr, _IONBF, 0);
  ExplainBadAccesses();

  // Lazily, so that a library call is refused only if it is made. The loader then names it and ends
  // the process.
  void* const library = dlopen(kLauncherPath, RTLD_LAZY | RTLD_LOCAL);
  if (library == nullptr) return Invalid(dlerror());

  const Entry prepare = FindEntry(library, "kernseal_prepare");
  if (IsHostFunction(recording, prepare)) {
    recording.StartPreparing();
    Call(recording, "prepare", prepare, ArgumentNames(recording.scope(), /*only_weights=*/true));
  }

  recording.StartTimedSteps();
  const Entry solution = FindEntry(library, "kernseal_solution");
  Call(recording, "solution", solution, ArgumentNames(recording.scope(), /*only_weights=*/false));
  recording.Finish();
}

}  // namespace
}  // namespace kernseal::recorder

int main() {
  const absl::Status failure = kernseal::recorder::Record();
  std::puts(kernseal::Message(failure).c_str());
  return 1;
}
