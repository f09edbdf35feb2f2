// Runs a launcher once, for one case, against the stand-in runtime. Submitted host code runs
// natively in this process, which has no GPU and no data.

#include <dlfcn.h>
#include <ucontext.h>

#include <csignal>
#include <cstdio>

#include "absl/strings/str_join.h"
#include "base/limits.h"
#include "evaluator/frontend/launcher/recorder/include/kernseal_launcher.h"
#include "evaluator/frontend/launcher/recorder/recording.h"
#include "evaluator/launch/parameter.h"
#include "sandbox/channel.h"
#include "sandbox/seccomp.h"

namespace kernseal::recorder {
namespace {

using kernseal_recording::Entry;

// The processor does not report an address of this form, but a register holds it.
void OnBadAccess(int signal, siginfo_t* info, void* context) {
  Recording& recording = Recording::Get();
  for (const greg_t value : static_cast<ucontext_t*>(context)->uc_mcontext.gregs) {
    if (info->si_code == SI_KERNEL && recording.memory().Find(reinterpret_cast<void*>(value))) {
      recording.Refuse(v1::FORBIDDEN,
                       "the launcher follows a device pointer on the host. It runs before any data "
                       "exists, so it can "
                       "depend only on shapes");
    }
  }
  raise(signal);
}

absl::StatusOr<std::string> Encode(const wire::Scope& scope, const std::string& name, int code) {
  wire::Parameter parameter;
  parameter.set_bytes(code / 8);
  parameter.set_kind(static_cast<wire::ParameterKind>(code % 8));
  if (const auto tensor = std::ranges::find(scope.tensors(), name, &wire::Scope::Tensor::name);
      tensor != scope.tensors().end()) {
    if (parameter.kind() != wire::PARAMETER_KIND_POINTER) return Invalid("it must be a pointer");
    return BytesOf(Memory::AddressOfTensor(tensor - scope.tensors().begin()));
  }
  const bool is_real = scope.reals().contains(name);
  if (parameter.kind() == wire::PARAMETER_KIND_FLOAT)
    return EncodeReal(
        is_real ? scope.reals().at(name) : static_cast<double>(scope.integers().at(name)),
        parameter);
  if (is_real) return Invalid("it must be a float or a double");
  if (parameter.kind() <= wire::PARAMETER_KIND_POINTER) return Invalid("it must be an integer");
  return EncodeInteger(scope.integers().at(name), parameter);
}

// Calls the entry point with the tensors, or only the weights, and then the numbers.
void Call(Recording& recording, const std::string& function, const Entry& entry,
          bool only_weights) {
  const wire::Scope& scope = recording.scope();
  std::vector<std::string> names;
  for (const wire::Scope::Tensor& tensor : scope.tensors()) {
    if (tensor.weight() || !only_weights) names.push_back(tensor.name());
  }
  names.insert(names.end(), scope.numbers().begin(), scope.numbers().end());
  const std::string wanted = absl::StrCat("void ", function, "(", absl::StrJoin(names, ", "), ")");
  if (entry.function == nullptr || recording.IsKernel(entry.function)) {
    recording.Refuse(v1::INVALID_PLAN,
                     absl::StrCat("there must be a host function ", wanted,
                                  ", in no namespace, and neither a template nor overloaded"),
                     function);
  }
  const bool takes_stream =
      entry.count > 0 && entry.codes[entry.count - 1] == kernseal_recording::kStream;
  if (entry.count - (takes_stream ? 1 : 0) != std::ssize(names)) {
    recording.Refuse(v1::INVALID_PLAN,
                     absl::StrCat(function, " takes ", entry.count,
                                  " arguments, but this problem calls ", wanted),
                     function);
  }
  std::vector<std::string> values;
  for (size_t i = 0; i < names.size(); ++i) {
    const absl::StatusOr<std::string> value = Encode(scope, names[i], entry.codes[i]);
    if (!value.ok()) {
      recording.Refuse(
          v1::INVALID_PLAN,
          absl::StrCat("argument ", names[i], " of ", wanted, ": ", value.status().message()),
          function);
    }
    values.push_back(*value);
  }
  values.push_back(BytesOf(uintptr_t{0}));
  std::vector<void*> arguments;
  arguments.reserve(values.size());
  for (std::string& value : values) arguments.push_back(value.data());
  entry.call(entry.function, arguments.data());
}

Entry Find(void* library, const char* name) {
  Entry entry{};
  if (void* describe = dlsym(library, name)) reinterpret_cast<void (*)(Entry*)>(describe)(&entry);
  return entry;
}

absl::Status Record() {
  sandbox::Channel channel{Fd(sandbox::kChannelFd)};
  RETURN_IF_ERROR(sandbox::DropStartUpCalls());
  RETURN_IF_ERROR(channel.Send("", absl::InfiniteFuture()));
  ASSIGN_OR_RETURN(const sandbox::Packet packet,
                   channel.Receive(limits::kChildRequestBytes, absl::InfiniteFuture()));
  wire::RecordRequest request;
  if (!request.ParseFromString(packet.bytes) || request.scopes_size() != 1)
    return Internal("unreadable request");
  Recording& recording = Recording::Start(std::move(request));
  std::setvbuf(stdout, nullptr, _IONBF, 0);
  struct sigaction action{};
  action.sa_sigaction = OnBadAccess;
  action.sa_flags = static_cast<int>(SA_SIGINFO | SA_RESETHAND);
  for (const int signal : {SIGSEGV, SIGBUS}) sigaction(signal, &action, nullptr);

  // Lazily, so that a library call is refused only if it is made. The loader then names it and ends
  // the process.
  void* library = dlopen("/proc/self/fd/4", RTLD_LAZY | RTLD_LOCAL);
  if (library == nullptr) return Invalid(dlerror());
  if (const Entry prepare = Find(library, "kernseal_prepare");
      prepare.function != nullptr && !recording.IsKernel(prepare.function)) {
    recording.StartPreparing();
    Call(recording, "prepare", prepare, true);
  }
  recording.StartTimedSteps();
  Call(recording, "solution", Find(library, "kernseal_solution"), false);
  recording.Finish();
}

}  // namespace
}  // namespace kernseal::recorder

int main() {
  std::puts(kernseal::Message(kernseal::recorder::Record()).c_str());
  return 1;
}
