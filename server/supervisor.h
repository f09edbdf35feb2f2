#pragma once

#include <atomic>
#include <string>
#include <thread>
#include <vector>

#include "absl/synchronization/notification.h"
#include "server/dispatcher.h"

namespace kernseal {

// Keeps one worker process running. Thread-safe.
class Supervisor {
 public:
  enum class State : uint8_t { kStarting, kServing, kGivenUp };

  // The worker is given "--name" after `command`, and must register under that name. One that ends
  // before it has ever done so is not started again: its machine is unfit, and it has said why.
  Supervisor(Dispatcher& dispatcher, std::vector<std::string> command, absl::Duration drain_time);
  // Waits for the worker to end. Stop must have been called.
  ~Supervisor() { thread_.join(); }

  // Asks the worker to end, and has it killed if it has not soon after the drain time.
  void Stop() { stop_.Notify(); }

  State state() const { return state_; }

 private:
  void Run();
  // Returns whether the worker came to serve.
  bool RunOnce();

  Dispatcher& dispatcher_;
  const absl::Duration drain_time_;
  const std::vector<std::string> command_;
  std::atomic<State> state_ = State::kStarting;
  absl::Notification stop_;
  std::thread thread_;
};

}  // namespace kernseal
