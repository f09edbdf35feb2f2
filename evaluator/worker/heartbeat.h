// Keeps a job's lease alive while a worker has the job.
#pragma once

#include <atomic>
#include <ctime>
#include <optional>
#include <string>
#include <thread>

#include "absl/synchronization/mutex.h"
#include "evaluator/worker/connection.h"

namespace kernseal {

// Renews one lease and reports the job's progress, until it is destroyed or the lease is lost. It
// has a thread of its own, so that the judge never waits for the server. A renewal that does not
// reach the server is just tried again.
//
// A worker that is stuck in the driver would hold its leases for ever. So this ends the whole
// process if none of the worker's jobs has moved for a long time.
//
// Thread-safe.
class Heartbeat {
 public:
  // Both references must outlive it. `last_active` is when any of the worker's jobs last moved.
  Heartbeat(Connection& connection, const std::string& lease,
            const std::atomic<time_t>& last_active);

  // Waits for a renewal that is under way.
  ~Heartbeat();

  // Returns at once. Of reports that come close together, only the last may be sent.
  void Report(const std::string& progress);

  // Whether the server has said that the lease has ended, or that the evaluation was cancelled.
  bool lost() const { return lost_; }

 private:
  void Run();

  // Waits until a renewal is due, or there is progress to report. Empty once the heartbeat has
  // ended.
  std::optional<v1::RenewRequest> AwaitNextRequest();

  void ExitIfStalled() const;

  Connection& connection_;
  const std::atomic<time_t>& last_active_;

  // Guards the next three.
  absl::Mutex mutex_;
  v1::RenewRequest request_;
  // Whether the thread has yet to see new progress, or the end.
  bool changed_ = false;
  bool ended_ = false;

  std::atomic<bool> lost_ = false;
  std::thread thread_;
};

}  // namespace kernseal
