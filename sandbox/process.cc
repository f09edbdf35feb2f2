#include "sandbox/process.h"

#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <functional>
#include <mutex>
#include <thread>

#include "absl/strings/ascii.h"
#include "absl/synchronization/mutex.h"
#include "absl/time/clock.h"
#include "base/limits.h"
#include "sandbox/channel.h"

namespace kernseal::sandbox {
namespace {

// How much of what a trusted command wrote is quoted when it fails.
constexpr size_t kCommandComplaintBytes = 4 * limits::kKiB;

// Linux sends the parent-death signal when the thread that started the child ends. This thread
// never does.
class LastingThread {
 public:
  // Runs the task on that thread, and waits for it. Callers take turns.
  static void Run(const std::function<void()>& task) {
    static auto* const thread = new LastingThread;

    // Await releases `mutex_`, so that one alone would let a second caller in.
    const std::scoped_lock one_caller(thread->callers_);
    const absl::MutexLock lock(&thread->mutex_);
    thread->task_ = &task;
    thread->mutex_.Await(absl::Condition(&IsIdle, thread));
  }

 private:
  LastingThread() { std::thread(&LastingThread::RunTasks, this).detach(); }

  static bool IsIdle(LastingThread* self) { return self->task_ == nullptr; }
  static bool HasTask(LastingThread* self) { return self->task_ != nullptr; }

  void RunTasks() {
    const absl::MutexLock lock(&mutex_);
    for (;;) {
      mutex_.Await(absl::Condition(&HasTask, this));
      (*task_)();
      task_ = nullptr;
    }
  }

  std::mutex callers_;
  absl::Mutex mutex_;
  // Guarded by `mutex_`.
  const std::function<void()>* task_ = nullptr;
};

// The copies lie above the numbers that the child will give them, so that placing one never
// overwrites another.
absl::StatusOr<std::vector<Fd>> CopyAboveTargets(const std::vector<int>& descriptors) {
  const int lowest = static_cast<int>(descriptors.size());

  std::vector<Fd> copies;
  for (const int descriptor : descriptors) {
    copies.emplace_back(fcntl(descriptor, F_DUPFD_CLOEXEC, lowest));
    if (!copies.back().valid()) return SystemError("dup");
  }
  return copies;
}

// The child gets copies[i] as its descriptor i, and no others.
void InitFileActions(const std::vector<Fd>& copies, posix_spawn_file_actions_t& actions) {
  const int count = static_cast<int>(copies.size());

  posix_spawn_file_actions_init(&actions);
  for (int i = 0; i < count; ++i) {
    posix_spawn_file_actions_adddup2(&actions, copies[i].get(), i);
  }
  posix_spawn_file_actions_addclosefrom_np(&actions, count);
}

// The child leads a new session, and neither blocks nor ignores any signal.
void InitAttributes(posix_spawnattr_t& attributes) {
  sigset_t none;
  sigset_t all;
  sigemptyset(&none);
  sigfillset(&all);

  posix_spawnattr_init(&attributes);
  posix_spawnattr_setsigmask(&attributes, &none);
  posix_spawnattr_setsigdefault(&attributes, &all);
  posix_spawnattr_setflags(&attributes,
                           POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF | POSIX_SPAWN_SETSID);
}

// Pointers into `arguments`, and then a null.
std::vector<char*> ArgumentPointers(const std::vector<std::string>& arguments) {
  std::vector<char*> argv;
  argv.reserve(arguments.size() + 1);
  for (const std::string& argument : arguments) {
    argv.push_back(const_cast<char*>(argument.c_str()));
  }
  argv.push_back(nullptr);
  return argv;
}

absl::StatusOr<pid_t> Spawn(const std::vector<std::string>& arguments,
                            const std::vector<Fd>& copies, Environment environment) {
  posix_spawn_file_actions_t actions;
  InitFileActions(copies, actions);
  posix_spawnattr_t attributes;
  InitAttributes(attributes);

  std::vector<char*> argv = ArgumentPointers(arguments);
  char* no_variables = nullptr;
  char** const variables = environment == Environment::kInherited ? environ : &no_variables;

  pid_t pid = 0;
  int error = 0;
  LastingThread::Run(
      [&] { error = posix_spawn(&pid, argv[0], &actions, &attributes, argv.data(), variables); });
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);

  if (error != 0) return Unmet("cannot start ", arguments[0], ": ", std::strerror(error));
  return pid;
}

// The process must have ended, or this blocks until it does.
Exit Reap(pid_t pid) {
  int status = 0;
  while (waitpid(pid, &status, 0) < 0) {
    if (errno != EINTR) break;
  }

  return Exit::Of(status);
}

std::string ReadTrimmed(const Fd& file, size_t limit) {
  const std::string text = ReadStart(file.get(), limit);
  return std::string(absl::StripAsciiWhitespace(text));
}

// Returns what the command wrote to `stream`, which is STDOUT_FILENO or STDERR_FILENO.
absl::StatusOr<std::string> Capture(const std::vector<std::string>& arguments, absl::Duration limit,
                                    int stream) {
  ASSIGN_OR_RETURN(const Fd input, MemoryFile());
  ASSIGN_OR_RETURN(const Fd output, MemoryFile());
  ASSIGN_OR_RETURN(const Fd errors, MemoryFile());
  const std::vector<int> streams = {input.get(), output.get(), errors.get()};

  ASSIGN_OR_RETURN(Process process, Process::Start(arguments, streams, Environment::kInherited));
  std::optional<Exit> exit;
  const auto has_ended = [&](absl::Time end) { return (exit = process.Wait(end)).has_value(); };
  const absl::Status waited =
      Watch(OpenProcess(process.pid())).Await(has_ended, absl::Now() + limit);

  if (IsDisturbed(waited)) return waited;
  if (!exit) return Unmet(arguments[0], " did not end within ", absl::FormatDuration(limit));
  if (exit->is_from_outside()) return Disturbed(arguments[0], " was ended by ", exit->Describe());

  if (!exit->ok()) {
    const std::string complaint = ReadTrimmed(errors, kCommandComplaintBytes);
    if (complaint.empty()) return Unmet(arguments[0], " ended with ", exit->Describe());
    return Unmet(complaint);
  }

  const Fd& wanted = stream == STDOUT_FILENO ? output : errors;
  return ReadTrimmed(wanted, limits::kCommandOutputBytes);
}

}  // namespace

Exit Exit::Of(int status) {
  if (WIFSIGNALED(status)) return Exit{.signal = WTERMSIG(status)};
  return Exit{.code = WEXITSTATUS(status)};
}

bool Exit::is_from_outside() const { return std::ranges::count(kOutsideSignals, signal) > 0; }

std::string Exit::Describe() const {
  if (signal != 0) return absl::StrCat("signal ", signal, " (", strsignal(signal), ")");
  return absl::StrCat("exit code ", code);
}

void RaiseDescriptorLimit() {
  rlimit limit{};
  if (getrlimit(RLIMIT_NOFILE, &limit) != 0) return;

  const rlim_t wanted = std::min<rlim_t>(limits::kWorkerDescriptors, limit.rlim_max);
  limit.rlim_cur = std::max(limit.rlim_cur, wanted);
  setrlimit(RLIMIT_NOFILE, &limit);
}

Fd OpenProcess(pid_t pid) { return Fd(static_cast<int>(syscall(SYS_pidfd_open, pid, 0))); }

void SignalProcess(const Fd& handle, int signal) {
  syscall(SYS_pidfd_send_signal, handle.get(), signal, nullptr, 0);
}

absl::StatusOr<Process> Process::Start(const std::vector<std::string>& arguments,
                                       const std::vector<int>& descriptors,
                                       Environment environment) {
  ASSIGN_OR_RETURN(const std::vector<Fd> copies, CopyAboveTargets(descriptors));
  ASSIGN_OR_RETURN(const pid_t pid, Spawn(arguments, copies, environment));

  Fd handle = OpenProcess(pid);
  if (!handle.valid()) {
    const absl::Status status =
        SystemError("pidfd_open, which needs Linux 5.3, or a gVisor of 2026");
    kill(pid, SIGKILL);
    waitpid(pid, nullptr, 0);
    return status;
  }
  return Process(pid, std::move(handle));
}

Process::~Process() {
  if (!handle_.valid()) return;
  Signal(SIGKILL);
  Wait(absl::InfiniteFuture());
}

void Process::Signal(int signal) const { SignalProcess(handle_, signal); }

std::optional<Exit> Process::Wait(absl::Time deadline) {
  if (exit_) return exit_;

  // The handle becomes readable when the process ends.
  const bool ended = AwaitReady(handle_.get(), POLLIN, deadline).ok();
  if (!ended) return std::nullopt;

  // What it started goes with it. Until it is reaped, no other group can have its number.
  kill(-pid_, SIGKILL);
  exit_ = Reap(pid_);
  return exit_;
}

absl::StatusOr<std::string> OutputOf(const std::vector<std::string>& arguments,
                                     absl::Duration limit) {
  return RetryIfDisturbed([&] { return Capture(arguments, limit, STDOUT_FILENO); });
}

absl::StatusOr<std::string> ErrorsOf(const std::vector<std::string>& arguments,
                                     absl::Duration limit) {
  return RetryIfDisturbed([&] { return Capture(arguments, limit, STDERR_FILENO); });
}

}  // namespace kernseal::sandbox
