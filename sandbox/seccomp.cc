#include "sandbox/seccomp.h"

#include <fcntl.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <seccomp.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include <initializer_list>

namespace kernseal::sandbox {
namespace {

// Which of a call's arguments a rule looks at, counted from 0.
constexpr unsigned kCloneFlags = 0;
constexpr unsigned kFcntlCommand = 1;
constexpr unsigned kMmapFlags = 3;
constexpr unsigned kOpenatFlags = 2;
constexpr unsigned kPrctlOption = 0;
constexpr unsigned kPrlimitProcess = 0;
constexpr unsigned kSocketDomain = 0;
constexpr unsigned kTgkillProcess = 0;

// Gathers rules, and then loads them. The first rule that cannot be added makes Load fail.
class Filter {
 public:
  // `otherwise` is the action for a call that no rule matches.
  explicit Filter(uint32_t otherwise) : filter_(seccomp_init(otherwise)) {}
  Filter(const Filter&) = delete;
  ~Filter() { seccomp_release(filter_); }

  void Allow(std::initializer_list<const char*> calls) {
    for (const char* call : calls) Add(SCMP_ACT_ALLOW, call, nullptr);
  }

  // Allows the call when the bits `mask` of its argument equal `value`.
  void AllowIf(const char* call, unsigned argument, uint64_t value, uint64_t mask = UINT32_MAX) {
    const scmp_arg_cmp condition{argument, SCMP_CMP_MASKED_EQ, mask, value};
    Add(SCMP_ACT_ALLOW, call, &condition);
  }

  void Fail(const char* call, int error) { Add(SCMP_ACT_ERRNO(error), call, nullptr); }

  // For every thread of this process.
  absl::Status Load() {
    if (error_ == 0) error_ = seccomp_attr_set(filter_, SCMP_FLTATR_CTL_TSYNC, 1);
    if (error_ == 0) error_ = seccomp_load(filter_);

    if (error_ != 0) return Unmet("seccomp: ", std::strerror(-error_));
    return absl::OkStatus();
  }

 private:
  void Add(uint32_t action, const char* call, const scmp_arg_cmp* condition) {
    if (error_ != 0) return;

    const int number = seccomp_syscall_resolve_name(call);
    const unsigned condition_count = condition != nullptr ? 1 : 0;
    error_ = seccomp_rule_add_array(filter_, action, number, condition_count, condition);
  }

  scmp_filter_ctx filter_;
  // The first failure, as a negative errno.
  int error_ = 0;
};

void AllowComputing(Filter& filter) {
  filter.Allow({"brk", "mprotect", "mremap", "munmap", "madvise", "futex", "getrandom", "exit",
                "exit_group"});
  filter.Allow({"arch_prctl", "rseq", "set_robust_list", "set_tid_address", "restart_syscall"});
  filter.Allow({"rt_sigaction", "rt_sigprocmask", "rt_sigreturn", "sigaltstack"});
  filter.Allow({"clock_gettime", "clock_getres", "clock_nanosleep", "gettimeofday", "time", "times",
                "getrusage"});
  filter.Allow({"getpid", "gettid", "getuid", "geteuid", "getgid", "getegid", "sysinfo", "uname"});
  filter.Allow(
      {"sched_yield", "sched_getaffinity", "sched_get_priority_max", "sched_get_priority_min"});

  // Not shared anonymous memory, nor a mapping that grows as a stack does: the limit on private
  // memory counts neither.
  filter.AllowIf("mmap", kMmapFlags, 0, MAP_ANONYMOUS | MAP_GROWSDOWN);
  filter.AllowIf("mmap", kMmapFlags, MAP_ANONYMOUS, MAP_ANONYMOUS | MAP_GROWSDOWN | MAP_SHARED);

  // Both only on this process itself. abort() needs the second.
  filter.AllowIf("prlimit64", kPrlimitProcess, 0);
  filter.AllowIf("tgkill", kTgkillProcess, getpid());

  // Further filters can only narrow this one.
  filter.Allow({"seccomp"});
  filter.AllowIf("prctl", kPrctlOption, PR_SET_NO_NEW_PRIVS);
}

void AllowGivenDescriptors(Filter& filter) {
  filter.Allow({"read", "pread64", "write", "writev", "lseek", "close", "fstat", "poll", "ppoll",
                "recvmsg", "sendmsg"});

  // Not F_SETOWN, which sends signals to another process.
  for (const int command : {F_GETFD, F_SETFD, F_GETFL, F_DUPFD_CLOEXEC}) {
    filter.AllowIf("fcntl", kFcntlCommand, command);
  }
}

void AllowReadingFiles(Filter& filter) {
  filter.Allow({"stat", "lstat", "newfstatat", "statx", "access", "faccessat", "faccessat2",
                "readlink", "readlinkat", "getcwd", "getdents64"});
  filter.Allow({"execve"});
}

// What a GPU driver's library needs.
void AllowUsingDevices(Filter& filter) {
  filter.Allow({"mmap", "ioctl", "dup", "eventfd2", "pipe2", "get_mempolicy", "bind", "listen",
                "setsockopt", "recvfrom", "sendto"});
  filter.AllowIf("socket", kSocketDomain, AF_UNIX);
  for (const int command : {F_SETFL, F_DUPFD, F_GETLK, F_SETLK, F_SETLKW}) {
    filter.AllowIf("fcntl", kFcntlCommand, command);
  }

  // Threads, but no processes.
  filter.AllowIf("prctl", kPrctlOption, PR_SET_NAME);
  filter.AllowIf("clone", kCloneFlags, CLONE_THREAD, CLONE_THREAD);
}

}  // namespace

absl::Status ApplySeccomp(const Policy& policy) {
  Filter filter(SCMP_ACT_ERRNO(EPERM));
  AllowComputing(filter);
  AllowGivenDescriptors(filter);
  AllowReadingFiles(filter);

  const bool uses_devices = !policy.devices.empty();
  const bool may_open_for_writing = policy.may_reopen_descriptors || uses_devices;
  if (may_open_for_writing) {
    filter.Allow({"openat"});
  } else {
    filter.AllowIf("openat", kOpenatFlags, 0, O_WRONLY | O_RDWR | O_CREAT | O_TRUNC);
  }
  if (uses_devices) AllowUsingDevices(filter);

  // A filter cannot read clone3's flags. This error makes the C library fall back to clone.
  filter.Fail("clone3", ENOSYS);
  // NVIDIA's driver unlinks a path that does not exist, and gives up on any other error than this.
  filter.Fail("unlink", ENOENT);

  return filter.Load();
}

absl::Status DropStartUpCalls() {
  Filter filter(SCMP_ACT_ALLOW);
  for (const char* call : {"execve", "socket", "bind", "listen"}) filter.Fail(call, EPERM);
  return filter.Load();
}

}  // namespace kernseal::sandbox
