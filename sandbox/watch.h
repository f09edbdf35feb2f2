// Time limits that count only a child's own time.
#pragma once

#include <sys/types.h>

#include <ctime>
#include <functional>
#include <optional>

#include "absl/time/time.h"
#include "base/file.h"
#include "base/limits.h"
#include "base/status.h"

namespace kernseal::sandbox {

// Waits for one process, and puts a deadline off by the time for which that was *held*: stopped,
// waiting for a processor, or waiting for a disk. What it computes or sleeps is its own time.
//
// Where the system does not tell, nothing counts as held. Not thread-safe.
class Watch {
 public:
  // Waits for something until at most that time, and gives whether it has come.
  using Attempt = std::function<bool(absl::Time)>;

  // `handle` is from OpenProcess, and is not kept.
  explicit Watch(const Fd& handle);

  // DEADLINE_EXCEEDED once the deadline, put off by held(), has passed. Disturbed if the process
  // stays stopped or starved for too long.
  absl::Status Await(const Attempt& attempt, absl::Time deadline);

  // Since the last Restart.
  absl::Duration held() const { return held_; }
  void Restart() { held_ = absl::ZeroDuration(); }

  // For a process that waits on something else than the processor, such as a GPU. Beyond `most`,
  // time without the processor counts as its own.
  void ForgiveAtMost(absl::Duration most) { most_forgiven_ = most; }

  bool IsStopped() const { return ReadState() == State::kStopped; }

 private:
  // One that has ended counts as stopped, since then it is the news of its end that is held up.
  enum class State : uint8_t { kAsleep, kWanting, kStopped };

  State ReadState() const;
  absl::Duration ProcessorTime() const;

  pid_t pid_ = 0;
  std::optional<clockid_t> clock_;
  absl::Duration held_;
  absl::Duration most_forgiven_ = absl::InfiniteDuration();
};

}  // namespace kernseal::sandbox
