// Confines itself, says so on its channel, and becomes another program.
//
//   kernseal-confine landlock|no-landlock POLICY... -- PROGRAM ARGUMENT...
//   kernseal-confine probe PATH...     exits with 1, naming the path, if it can open one of them

#include <fcntl.h>
#include <linux/capability.h>
#include <sys/personality.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <iostream>

#include "base/limits.h"
#include "sandbox/channel.h"
#include "sandbox/landlock.h"
#include "sandbox/process.h"
#include "sandbox/seccomp.h"

namespace kernseal::sandbox {
namespace {

absl::Status Check(long result, const char* what) {
  return result < 0 ? SystemError(what) : absl::OkStatus();
}

// Sets the hard limit too, so that the child cannot raise it. One that is lower already stays.
absl::Status Limit(int resource, rlim_t value) {
  rlimit limit{};
  RETURN_IF_ERROR(Check(getrlimit(resource, &limit), "getrlimit"));

  limit.rlim_max = std::min(value, limit.rlim_max);
  limit.rlim_cur = limit.rlim_max;
  return Check(setrlimit(resource, &limit), "setrlimit");
}

absl::Status LimitResources(const Policy& policy) {
  // A write beyond the limit fails, and the child goes on.
  std::signal(SIGXFSZ, SIG_IGN);
  RETURN_IF_ERROR(Limit(RLIMIT_FSIZE, policy.file_bytes));

  RETURN_IF_ERROR(Limit(RLIMIT_CORE, 0));
  RETURN_IF_ERROR(Limit(RLIMIT_NOFILE, limits::kOpenDescriptors));

  if (policy.private_bytes != 0) RETURN_IF_ERROR(Limit(RLIMIT_DATA, policy.private_bytes));
  if (policy.memory_bytes != 0) RETURN_IF_ERROR(Limit(RLIMIT_AS, policy.memory_bytes));
  return absl::OkStatus();
}

// Only root can, and only root needs to: its next exec would count as gaining these capabilities,
// which restores address randomisation.
void EmptyBoundingSet() {
  int capability = 0;
  while (prctl(PR_CAPBSET_DROP, capability, 0, 0, 0) == 0) ++capability;
}

absl::Status DropPrivileges() {
  EmptyBoundingSet();

  __user_cap_header_struct header{.version = _LINUX_CAPABILITY_VERSION_3, .pid = 0};
  __user_cap_data_struct none[2] = {};
  RETURN_IF_ERROR(Check(syscall(SYS_capset, &header, none), "capset"));

  return Check(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0), "no_new_privs");
}

// The order matters. Landlock needs no_new_privs, and seccomp refuses calls that the steps before
// it make.
absl::Status Confine(const Policy& policy, bool landlock) {
  RETURN_IF_ERROR(Check(chdir("/"), "chdir"));
  RETURN_IF_ERROR(LimitResources(policy));
  RETURN_IF_ERROR(DropPrivileges());
  RETURN_IF_ERROR(Check(prctl(PR_SET_PDEATHSIG, SIGKILL), "parent-death signal"));

  // Where this is refused, precompiled headers go unused and nothing else changes.
  if (policy.fixed_addresses) personality(ADDR_NO_RANDOMIZE);

  if (landlock) RETURN_IF_ERROR(ApplyLandlock(policy));
  return ApplySeccomp(policy);
}

// `argv` holds the same words as `arguments`. Returns only if it fails.
absl::Status ConfineAndExecute(const std::vector<std::string>& arguments, char** argv) {
  const auto separator = std::ranges::find(arguments, "--");
  const bool names_level = separator != arguments.begin();
  const bool names_program = arguments.end() - separator >= 2;
  if (!names_level || !names_program) return Invalid("only kernseal starts this");

  const bool landlock = arguments[0] == "landlock";
  ASSIGN_OR_RETURN(Policy policy, FromArguments({arguments.begin() + 1, separator}));

  // Under bubblewrap the parent cannot otherwise name this process.
  const Fd self = OpenProcess(getpid());
  RETURN_IF_ERROR(Confine(policy, landlock));

  // This also fails if the parent died before the parent-death signal was set.
  Channel channel{Fd(fcntl(kChannelFd, F_DUPFD_CLOEXEC, 0))};
  RETURN_IF_ERROR(channel.Send("", absl::InfiniteFuture(), {self.get()}));

  std::vector<char*> variables;
  variables.reserve(policy.environment.size() + 1);
  for (std::string& variable : policy.environment) variables.push_back(variable.data());
  variables.push_back(nullptr);

  char** const program = argv + (separator - arguments.begin()) + 1;
  execve(program[0], program, variables.data());
  return SystemError(absl::StrCat("cannot run ", program[0]));
}

// Gives the exit code.
int Probe(const std::vector<std::string>& paths) {
  for (const std::string& path : paths) {
    const Fd file(open(path.c_str(), O_RDONLY));
    if (file.valid()) {
      std::cerr << "a confined process could open " << path;
      return 1;
    }
  }
  return 0;
}

}  // namespace
}  // namespace kernseal::sandbox

int main(int argc, char** argv) {
  const std::vector<std::string> arguments(argv + 1, argv + argc);
  if (argc > 1 && arguments[0] == "probe") {
    return kernseal::sandbox::Probe({arguments.begin() + 1, arguments.end()});
  }

  const absl::Status failure = kernseal::sandbox::ConfineAndExecute(arguments, argv + 1);
  std::cerr << failure.message() << "\n";
  return kernseal::sandbox::kExitCannotRun;
}
