// The worker processes that a server starts itself.
#pragma once

#include <atomic>
#include <cstdint>
#include <string>
#include <thread>
#include <vector>

#include "absl/synchronization/notification.h"
#include "server/dispatcher.h"

namespace kernseal {

// Keeps one worker process running, from a thread of its own. When the worker ends, its jobs go
// back to the queue, and another is started under a new name.
//
// If the very first worker ends before it has registered, no other is started: its machine is
// unfit, and it has said why. Failures go to the log.
//
// Thread-safe.
class Supervisor {
 public:
  // It is kStarting again between two workers. kGivenUp is for good.
  enum class State : uint8_t { kStarting, kServing, kGivenUp };

  // `dispatcher` must outlive it. The worker is given "--name NAME" after `command`, and must
  // register under that name.
  Supervisor(Dispatcher& dispatcher, std::vector<std::string> command, absl::Duration drain_time);

  // Waits for the worker to end. Stop must have been called.
  ~Supervisor() { thread_.join(); }

  // Asks the worker to end, and has it killed if it has not soon after the drain time. Returns at
  // once. Call it only once.
  void Stop() { stop_.Notify(); }

  State state() const { return state_; }

 private:
  void Run();

  // Runs one worker to its end. Returns false if it ended by itself before it came to serve, and
  // was not killed.
  bool RunWorker();

  Dispatcher& dispatcher_;
  const absl::Duration drain_time_;
  const std::vector<std::string> command_;

  std::atomic<State> state_ = State::kStarting;
  absl::Notification stop_;

  // Last, because it uses the other members as soon as it is made.
  std::thread thread_;
};

}  // namespace kernseal
