// What a worker's probes ask.
#pragma once

#include <atomic>
#include <ctime>

#include "absl/time/time.h"
#include "base/limits.h"

namespace kernseal {

// A worker's lanes write it, and anyone may read it. It may outlive the worker. Thread-safe.
class WorkerHealth {
 public:
  void NoteActivity() { last_active_ = std::time(nullptr); }

  // After a call to the server, which a worker makes only once it has passed its self-test.
  void NoteAnswer(bool was_served) {
    NoteActivity();
    is_served_ = was_served;
  }

  // False if it is stuck, as in the driver. A server that is away is no cause to restart it.
  bool is_alive() const {
    return absl::Seconds(std::time(nullptr) - last_active_) < limits::kStallTime;
  }

  // Whether it could take a job.
  bool is_ready() const { return is_served_ && is_alive(); }

 private:
  std::atomic<time_t> last_active_ = std::time(nullptr);
  std::atomic<bool> is_served_ = false;
};

}  // namespace kernseal
