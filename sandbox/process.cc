#include "sandbox/process.h"

#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <functional>
#include <mutex>
#include <thread>

#include "absl/strings/ascii.h"
#include "absl/synchronization/mutex.h"
#include "absl/time/clock.h"
#include "sandbox/channel.h"

namespace kernseal::sandbox {
namespace {

// Linux sends the parent-death signal when the thread that started the child ends. This thread
// never does.
class LastingThread {
 public:
  static void Run(const std::function<void()>& task) {
    static auto* const thread = new LastingThread;
    const std::scoped_lock one_caller(thread->callers_);
    const absl::MutexLock lock(&thread->mutex_);
    thread->task_ = &task;
    thread->mutex_.Await(
        absl::Condition(+[](LastingThread* self) { return self->task_ == nullptr; }, thread));
  }

 private:
  LastingThread() {
    std::thread([this] {
      const absl::MutexLock lock(&mutex_);
      for (;;) {
        mutex_.Await(
            absl::Condition(+[](LastingThread* self) { return self->task_ != nullptr; }, this));
        (*task_)();
        task_ = nullptr;
      }
    }).detach();
  }

  std::mutex callers_;
  absl::Mutex mutex_;
  const std::function<void()>* task_ = nullptr;
};

}  // namespace

std::string Exit::Describe() const {
  return signal != 0 ? absl::StrCat("signal ", signal, " (", strsignal(signal), ")")
                     : absl::StrCat("exit code ", code);
}

Fd OpenProcess(pid_t pid) { return Fd(static_cast<int>(syscall(SYS_pidfd_open, pid, 0))); }

void SignalProcess(const Fd& handle, int signal) {
  syscall(SYS_pidfd_send_signal, handle.get(), signal, nullptr, 0);
}

absl::StatusOr<Process> Process::Start(const std::vector<std::string>& arguments,
                                       const std::vector<int>& descriptors,
                                       Environment environment) {
  const int count = static_cast<int>(descriptors.size());
  std::vector<Fd> copies;  // Above the targets, so that placing one never overwrites another.
  for (const int descriptor : descriptors) {
    if (!copies.emplace_back(fcntl(descriptor, F_DUPFD_CLOEXEC, count)).valid())
      return SystemError("dup");
  }
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  for (int i = 0; i < count; ++i) posix_spawn_file_actions_adddup2(&actions, copies[i].get(), i);
  posix_spawn_file_actions_addclosefrom_np(&actions, count);

  sigset_t none;
  sigset_t all;
  sigemptyset(&none);
  sigfillset(&all);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setsigmask(&attributes, &none);
  posix_spawnattr_setsigdefault(&attributes, &all);
  posix_spawnattr_setflags(&attributes,
                           POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF | POSIX_SPAWN_SETSID);

  std::vector<char*> argv;
  argv.reserve(arguments.size() + 1);
  for (const std::string& argument : arguments) argv.push_back(const_cast<char*>(argument.c_str()));
  argv.push_back(nullptr);
  char** const variables = environment == Environment::kInherited ? environ : &argv.back();
  pid_t pid = 0;
  int error = 0;
  LastingThread::Run(
      [&] { error = posix_spawn(&pid, argv[0], &actions, &attributes, argv.data(), variables); });
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) return Unmet("cannot start ", arguments[0], ": ", std::strerror(error));

  Fd handle = OpenProcess(pid);
  if (handle.valid()) return Process(pid, std::move(handle));
  const absl::Status status = SystemError("pidfd_open, which needs Linux 5.3");
  kill(pid, SIGKILL);
  waitpid(pid, nullptr, 0);
  return status;
}

Process::~Process() {
  if (!handle_.valid()) return;
  Signal(SIGKILL);
  Wait(absl::InfiniteFuture());
}

void Process::Signal(int signal) const { SignalProcess(handle_, signal); }

std::optional<Exit> Process::Wait(absl::Time deadline) {
  if (!exit_ && AwaitReady(handle_.get(), POLLIN, deadline).ok()) {
    int status = 0;
    while (waitpid(pid_, &status, 0) < 0 && errno == EINTR) {
    }
    exit_ =
        WIFSIGNALED(status) ? Exit{.signal = WTERMSIG(status)} : Exit{.code = WEXITSTATUS(status)};
  }
  return exit_;
}

namespace {

absl::StatusOr<std::string> Capture(const std::vector<std::string>& arguments, absl::Duration limit,
                                    int stream) {
  ASSIGN_OR_RETURN(const Fd input, MemoryFile());
  ASSIGN_OR_RETURN(const Fd output, MemoryFile());
  ASSIGN_OR_RETURN(const Fd errors, MemoryFile());
  ASSIGN_OR_RETURN(Process process,
                   Process::Start(arguments, {input.get(), output.get(), errors.get()},
                                  Environment::kInherited));
  const std::optional<Exit> exit = process.Wait(absl::Now() + limit);
  if (!exit) return Unmet(arguments[0], " did not end within ", absl::FormatDuration(limit));
  if (exit->ok())
    return std::string(absl::StripAsciiWhitespace(
        ReadStart((stream == STDOUT_FILENO ? output : errors).get(), 1 << 20)));
  const std::string complaint(absl::StripAsciiWhitespace(ReadStart(errors.get(), 4096)));
  return complaint.empty() ? Unmet(arguments[0], " ended with ", exit->Describe())
                           : Unmet(complaint);
}

}  // namespace

absl::StatusOr<std::string> OutputOf(const std::vector<std::string>& arguments,
                                     absl::Duration limit) {
  return Capture(arguments, limit, STDOUT_FILENO);
}

absl::StatusOr<std::string> ErrorsOf(const std::vector<std::string>& arguments,
                                     absl::Duration limit) {
  return Capture(arguments, limit, STDERR_FILENO);
}

}  // namespace kernseal::sandbox
