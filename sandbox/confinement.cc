#include "sandbox/confinement.h"

#include <fcntl.h>
#include <linux/capability.h>
#include <sys/personality.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>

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

  RETURN_IF_ERROR(Check(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0), "no_new_privs"));
  return Check(prctl(PR_SET_PDEATHSIG, SIGKILL), "parent-death signal");
}

// The order matters. Landlock needs no_new_privs, and seccomp refuses calls that the steps before
// it make.
absl::Status Confine(const Policy& policy, bool landlock) {
  RETURN_IF_ERROR(Check(chdir("/"), "chdir"));
  RETURN_IF_ERROR(LimitResources(policy));
  RETURN_IF_ERROR(DropPrivileges());

  // Where this is refused, precompiled headers go unused and nothing else changes.
  if (policy.fixed_addresses) personality(ADDR_NO_RANDOMIZE);

  if (landlock) RETURN_IF_ERROR(ApplyLandlock(policy));
  return ApplySeccomp(policy);
}

// This also fails if the worker died before the parent-death signal was set.
absl::Status Report(const Fd& self) {
  Channel channel{Fd(fcntl(kChannelFd, F_DUPFD_CLOEXEC, 0))};
  return channel.Send("", absl::InfiniteFuture(), {self.get()});
}

}  // namespace

absl::Status DropPrivilegesAndReport() {
  RETURN_IF_ERROR(Check(chdir("/"), "chdir"));
  RETURN_IF_ERROR(DropPrivileges());
  return Report(OpenProcess(getpid()));
}

absl::Status ConfineAndReport(const Policy& policy, bool landlock) {
  // Under bubblewrap the worker cannot otherwise name this process.
  const Fd self = OpenProcess(getpid());
  RETURN_IF_ERROR(Confine(policy, landlock));
  return Report(self);
}

}  // namespace kernseal::sandbox
