// A child process and its owner. This alone confines nothing: see sandbox.h.
#pragma once

#include <sys/types.h>

#include <csignal>
#include <optional>
#include <string>
#include <vector>

#include "absl/time/time.h"
#include "base/file.h"
#include "base/status.h"

namespace kernseal::sandbox {

// What a confined child exits with when its program cannot be run, as a shell does.
inline constexpr int kExitCannotRun = 127;

// What operators and the system end processes with. No confined child can raise one of these.
inline constexpr int kOutsideSignals[] = {SIGHUP, SIGINT, SIGKILL, SIGTERM};

// Bubblewrap reports a death by a signal as a shell does: as this plus the signal's number.
inline constexpr int kSignalExitBase = 128;

// How a process ended.
struct Exit {
  // 0 if a signal ended it.
  int code = 0;
  // The signal that ended the process, or 0.
  int signal = 0;

  // From the status that waitpid gives.
  static Exit Of(int status);

  bool ok() const { return code == 0 && signal == 0; }
  // Whether one of kOutsideSignals ended it.
  bool is_from_outside() const;
  // Such as "exit code 1" or "signal 9 (Killed)".
  std::string Describe() const;
};

// Whether a child gets this process's environment variables.
enum class Environment { kEmpty, kInherited };

// Owns a child process, and kills and reaps it when destroyed. Its process group ends with it. Not
// thread-safe, except that Signal() may be called while another thread waits.
class Process {
 public:
  // arguments[0] is the program's path, which is not looked for on $PATH. FAILED_PRECONDITION if
  // it cannot be run.
  //
  // descriptors[i] becomes the child's descriptor i, and it gets no others. It leads a new process
  // group, so that a terminal's signals reach only its parent. A parent-death signal that it sets
  // fires when this process ends, not when the calling thread does.
  static absl::StatusOr<Process> Start(const std::vector<std::string>& arguments,
                                       const std::vector<int>& descriptors,
                                       Environment environment);
  Process(Process&&) = default;
  ~Process();

  pid_t pid() const { return pid_; }

  // Does nothing once the process has ended.
  void Signal(int signal) const;

  // Empty if the process still runs at the deadline. Once it has ended, every call gives the same.
  std::optional<Exit> Wait(absl::Time deadline);

 private:
  Process(pid_t pid, Fd handle) : pid_(pid), handle_(std::move(handle)) {}

  pid_t pid_;
  // From OpenProcess. Invalid once moved from.
  Fd handle_;
  // Set once the process is reaped.
  std::optional<Exit> exit_;
};

// Lets this process open limits::kWorkerDescriptors, or as many as the system allows it.
void RaiseDescriptorLimit();

// A descriptor that names the process even after its id is reused. Invalid, with errno set, if
// there is none to be had.
Fd OpenProcess(pid_t pid);

// `handle` is from OpenProcess. A failure is ignored.
void SignalProcess(const Fd& handle, int signal);

// Runs a trusted command to its end, with this process's environment and no input. Returns the
// start of what it printed, without the white space around it.
//
// A command that fails gives FAILED_PRECONDITION, with what it wrote to standard error. One that
// has used `limit` of its own time is killed, and gives that code too. One that is disturbed is run
// again.
absl::StatusOr<std::string> OutputOf(const std::vector<std::string>& arguments,
                                     absl::Duration limit);

// Likewise, but returns what it wrote to standard error.
absl::StatusOr<std::string> ErrorsOf(const std::vector<std::string>& arguments,
                                     absl::Duration limit);

}  // namespace kernseal::sandbox
