// Leases jobs, evaluates them, and reports.
#pragma once

#include <atomic>
#include <ctime>
#include <map>
#include <memory>
#include <mutex>
#include <string>

#include "absl/synchronization/notification.h"
#include "evaluator/judge/evaluator.h"
#include "worker/connection.h"

namespace kernseal {

class Worker {
 public:
  // All references must outlive the worker.
  Worker(std::string name, Connection& connection, Evaluator& evaluator, const absl::Notification& stop)
      : name_(std::move(name)), connection_(connection), evaluator_(evaluator), stop_(stop) {}

  // Serves until `stop`, which must come with Connection::StopLeasing. Waits out a server that is down. Fails if the
  // server refuses this worker or the device breaks. Jobs that it holds when it ends go back to the queue.
  absl::Status Run();

 private:
  absl::Status RunLane();
  void Perform(const v1::Job& job);
  absl::StatusOr<std::shared_ptr<const Problem>> ProblemOf(const v1::Job& job);

  const std::string name_;
  Connection& connection_;
  Evaluator& evaluator_;
  const absl::Notification& stop_;
  std::atomic<time_t> last_active_;
  std::mutex problems_mutex_;
  std::map<std::string, std::shared_ptr<const Problem>> problems_;
};

}  // namespace kernseal
