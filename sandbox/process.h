// A child process and its owner. This alone confines nothing: see sandbox.h.
#pragma once

#include <sys/types.h>

#include <optional>
#include <string>
#include <vector>

#include "absl/time/time.h"
#include "base/file.h"
#include "base/status.h"

namespace kernseal::sandbox {

struct Exit {
  int code = 0;
  // The signal that ended the process, or 0.
  int signal = 0;

  bool ok() const { return code == 0 && signal == 0; }
  std::string Describe() const;
};

enum class Environment { kEmpty, kInherited };

// Kills and reaps the process when destroyed. Signal() may be called while another thread waits.
class Process {
 public:
  // descriptors[i] becomes the child's descriptor i, and it gets no others. It leads a new process
  // group, so that a terminal's signals reach only its parent. A parent-death signal that it sets
  // fires when this process ends, not when the calling thread does.
  static absl::StatusOr<Process> Start(const std::vector<std::string>& arguments,
                                       const std::vector<int>& descriptors,
                                       Environment environment);
  Process(Process&&) = default;
  ~Process();

  pid_t pid() const { return pid_; }
  void Signal(int signal) const;
  // Empty if the process still runs at the deadline.
  std::optional<Exit> Wait(absl::Time deadline);

 private:
  Process(pid_t pid, Fd handle) : pid_(pid), handle_(std::move(handle)) {}

  pid_t pid_;
  Fd handle_;
  std::optional<Exit> exit_;
};

// A descriptor that names the process even after its id is reused.
Fd OpenProcess(pid_t pid);
void SignalProcess(const Fd& handle, int signal);

// Runs a trusted command to its end and returns what it printed. A failure carries what it wrote to
// standard error.
absl::StatusOr<std::string> OutputOf(const std::vector<std::string>& arguments,
                                     absl::Duration limit);

// Likewise, but returns what it wrote to standard error.
absl::StatusOr<std::string> ErrorsOf(const std::vector<std::string>& arguments,
                                     absl::Duration limit);

}  // namespace kernseal::sandbox
