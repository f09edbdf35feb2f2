#include "sandbox/seccomp.h"

#include <fcntl.h>
#include <linux/seccomp.h>
#include <linux/sockios.h>
#include <sched.h>
#include <seccomp.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <unistd.h>

#include <initializer_list>

#include "sandbox/process.h"

namespace kernseal::sandbox {
namespace {

// Which of a call's arguments a rule looks at, counted from 0.
constexpr unsigned kCloneFlags = 0;
constexpr unsigned kExitCode = 0;
constexpr unsigned kFcntlCommand = 1;
constexpr unsigned kMmapFlags = 3;
constexpr unsigned kIoctlRequest = 1;
constexpr unsigned kKillSignal = 1;
constexpr unsigned kOpenatFlags = 2;
constexpr unsigned kPrctlOption = 0;
constexpr unsigned kPrlimitProcess = 0;
constexpr unsigned kPrlimitResource = 1;
constexpr unsigned kSocketDomain = 0;
constexpr unsigned kSocketType = 1;
constexpr unsigned kTgkillProcess = 0;
constexpr unsigned kTgkillSignal = 2;

// libseccomp offers the killing of a process from level 3, which any Linux with pidfd_open has.
// gVisor does not say that it has it, but takes such a rule, and kills the thread.
scmp_filter_ctx NewContext(uint32_t otherwise) {
  constexpr unsigned kApiLevel = 3;
  if (seccomp_api_get() < kApiLevel) seccomp_api_set(kApiLevel);
  return seccomp_init(otherwise);
}

// Gathers rules, and then loads them. The first rule that cannot be added makes Load fail.
class Filter {
 public:
  // `otherwise` is the action for a call that no rule matches.
  explicit Filter(uint32_t otherwise) : filter_(NewContext(otherwise)) {}
  Filter(const Filter&) = delete;
  ~Filter() { seccomp_release(filter_); }

  void Allow(std::initializer_list<const char*> calls) {
    for (const char* call : calls) Add(SCMP_ACT_ALLOW, call, {});
  }

  // Allows the call when the bits `mask` of its argument equal `value`.
  void AllowIf(const char* call, unsigned argument, uint64_t value, uint64_t mask = UINT32_MAX) {
    Add(SCMP_ACT_ALLOW, call, {{argument, SCMP_CMP_MASKED_EQ, mask, value}});
  }

  void AllowSocket(uint64_t domain, uint64_t type) {
    constexpr uint64_t kTypeWithoutFlags = 0xF;
    Add(SCMP_ACT_ALLOW, "socket",
        {{kSocketDomain, SCMP_CMP_MASKED_EQ, UINT32_MAX, domain},
         {kSocketType, SCMP_CMP_MASKED_EQ, kTypeWithoutFlags, type}});
  }

  void Fail(const char* call, int error) { Add(SCMP_ACT_ERRNO(error), call, {}); }

  void FailIf(const char* call, unsigned argument, uint64_t value) {
    Add(SCMP_ACT_ERRNO(EPERM), call, {{argument, SCMP_CMP_MASKED_EQ, UINT32_MAX, value}});
  }

  // The process ends with SIGSYS instead.
  void ForbidExitCode(uint64_t code) {
    for (const char* call : {"exit", "exit_group"}) {
      Add(SCMP_ACT_KILL_PROCESS, call, {{kExitCode, SCMP_CMP_MASKED_EQ, UINT8_MAX, code}});
    }
  }

  // The call succeeds, and does nothing.
  void Ignore(const char* call) { Fail(call, 0); }

  // For every thread of this process.
  absl::Status Load() {
    if (error_ == 0) error_ = seccomp_attr_set(filter_, SCMP_FLTATR_CTL_TSYNC, 1);
    // Without this, every error of the kernel's would read as ECANCELED.
    if (error_ == 0) error_ = seccomp_attr_set(filter_, SCMP_FLTATR_API_SYSRAWRC, 1);
    if (error_ == 0) error_ = seccomp_load(filter_);

    if (error_ != 0) return Unmet("seccomp: ", std::strerror(-error_));
    return absl::OkStatus();
  }

 private:
  void Add(uint32_t action, const char* call, std::initializer_list<scmp_arg_cmp> conditions) {
    if (error_ != 0) return;

    const int number = seccomp_syscall_resolve_name(call);
    error_ = seccomp_rule_add_array(filter_, action, number, conditions.size(), conditions.begin());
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

  // Not a datagram socket, which could send to another process without connecting.
  filter.AllowSocket(AF_UNIX, SOCK_STREAM);
  filter.AllowSocket(AF_UNIX, SOCK_SEQPACKET);

  for (const int command : {F_SETFL, F_DUPFD, F_GETLK, F_SETLK, F_SETLKW}) {
    filter.AllowIf("fcntl", kFcntlCommand, command);
  }

  // Threads, but no processes.
  filter.AllowIf("prctl", kPrctlOption, PR_SET_NAME);
  filter.AllowIf("clone", kCloneFlags, CLONE_THREAD, CLONE_THREAD);
}

// Landlock or the mounts decide where.
void AllowChangingFiles(Filter& filter) {
  filter.Allow({"open", "creat", "mkdir", "mkdirat", "rmdir", "unlink", "unlinkat", "rename",
                "renameat", "renameat2", "link", "linkat", "symlink", "symlinkat"});
  filter.Allow({"pwrite64", "readv", "ftruncate", "fallocate", "fsync", "fdatasync", "msync",
                "flock", "sendfile", "fadvise64", "umask", "statfs", "fstatfs"});

  // Landlock does not govern these, so they could reach any of the user's files.
  for (const char* call : {"chmod", "fchmod", "fchmodat", "utimensat"}) filter.Ignore(call);
}

// What an interpreter and a compiler's driver need. Without setsid and setpgid, every program stays
// in the child's process group, which ends with the child.
void AllowStartingPrograms(Filter& filter) {
  constexpr uint64_t kNewNamespaces = CLONE_NEWUSER | CLONE_NEWNS | CLONE_NEWPID | CLONE_NEWNET |
                                      CLONE_NEWIPC | CLONE_NEWUTS | CLONE_NEWCGROUP;
  filter.AllowIf("clone", kCloneFlags, 0, kNewNamespaces);
  filter.Allow({"fork", "vfork", "wait4", "waitid", "getppid", "getpgrp", "chdir", "fchdir"});

  filter.Allow({"mmap", "ioctl", "pipe", "pipe2", "dup", "dup2", "dup3", "close_range"});
  filter.Allow({"select", "pselect6", "epoll_create1", "epoll_ctl", "epoll_wait", "nanosleep"});
  filter.Allow({"memfd_create", "membarrier", "mincore", "mbind", "set_mempolicy", "getcpu"});
  filter.Allow({"getrlimit", "getgroups", "getpriority", "sched_getparam", "sched_getscheduler"});

  // Python asks these of the channel, before it uses that as a socket.
  filter.Allow({"getsockname", "getsockopt"});
}

// What NVIDIA's profiler and sanitizer need, beside devices, files and programs.
void AllowInspectingPrograms(Filter& filter) {
  filter.Allow({"connect", "accept", "accept4", "shutdown", "socketpair", "getpeername"});
  filter.Allow({"mknod", "mknodat", "timerfd_create", "timerfd_settime", "epoll_create"});
  filter.AllowIf("prctl", kPrctlOption, PR_SET_CHILD_SUBREAPER);

  // Signal 0 only asks whether a process is there.
  filter.AllowIf("kill", kKillSignal, 0);
}

// The owner of a socket gets its signals, and could be any process.
void RefuseSettingOwners(Filter& filter) {
  for (const uint64_t request : {FIOSETOWN, SIOCSPGRP}) {
    filter.FailIf("ioctl", kIoctlRequest, request);
  }
}

// A child that is killed or paused from outside is not blamed, so none may make it look so.
void RefuseSeemingDisturbed(Filter& filter) {
  for (const int signal : kOutsideSignals) {
    filter.FailIf("tgkill", kTgkillSignal, signal);
    filter.ForbidExitCode(kSignalExitBase + signal);
  }
  for (const int signal : {SIGSTOP, SIGTSTP, SIGTTIN, SIGTTOU}) {
    filter.FailIf("tgkill", kTgkillSignal, signal);
  }

  // Linux enforces this limit with SIGKILL.
  filter.FailIf("prlimit64", kPrlimitResource, RLIMIT_CPU);
}

// One filter cannot both allow a call and make exceptions, so these have one of their own.
absl::Status ApplyExceptions() {
  Filter filter(SCMP_ACT_ALLOW);
  RefuseSettingOwners(filter);
  RefuseSeemingDisturbed(filter);
  return filter.Load();
}

}  // namespace

absl::Status ApplySeccomp(const Policy& policy) {
  RETURN_IF_ERROR(ApplyExceptions());

  Filter filter(SCMP_ACT_ERRNO(EPERM));
  AllowComputing(filter);
  AllowGivenDescriptors(filter);
  AllowReadingFiles(filter);

  const bool uses_devices = !policy.devices.empty();
  const bool changes_files = !policy.writable.empty();
  const bool may_open_for_writing = policy.may_reopen_descriptors || uses_devices || changes_files;
  if (may_open_for_writing) {
    filter.Allow({"openat"});
  } else {
    filter.AllowIf("openat", kOpenatFlags, 0, O_WRONLY | O_RDWR | O_CREAT | O_TRUNC);
  }

  if (uses_devices) AllowUsingDevices(filter);
  if (changes_files) AllowChangingFiles(filter);
  if (policy.may_start_programs) AllowStartingPrograms(filter);
  if (policy.may_inspect_programs) AllowInspectingPrograms(filter);

  // A filter cannot read clone3's flags. This error makes the C library fall back to clone.
  filter.Fail("clone3", ENOSYS);
  // NVIDIA's driver unlinks a path that does not exist, and gives up on any other error than this.
  if (!changes_files) filter.Fail("unlink", ENOENT);

  return filter.Load();
}

absl::Status DropStartUpCalls() {
  Filter filter(SCMP_ACT_ALLOW);
  for (const char* call : {"execve", "socket", "bind", "listen"}) filter.Fail(call, EPERM);
  return filter.Load();
}

}  // namespace kernseal::sandbox
