// Leases jobs, evaluates them, and reports.
#pragma once

#include <atomic>
#include <ctime>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <string>

#include "absl/synchronization/notification.h"
#include "evaluator/judge/evaluator.h"
#include "evaluator/worker/connection.h"

namespace kernseal {

class Worker {
 public:
  // All references must outlive the worker. `abort` makes it give up the jobs that it holds.
  Worker(std::string name, Connection& connection, Evaluator& evaluator,
         const absl::Notification& abort)
      : name_(std::move(name)), connection_(connection), evaluator_(evaluator), abort_(abort) {}

  // Serves until Connection::StopLeasing, and then finishes its jobs. Waits out a server that is
  // down. Fails if the server refuses this worker, or if the device fails its self-test. Jobs that
  // it does not finish go back to the queue.
  absl::Status Run();

 private:
  // Repeats the call for as long as the server or its store cannot be reached.
  absl::Status Persist(const std::function<absl::Status()>& call) const;
  absl::Status Register() const;
  absl::Status RunLane();
  absl::Status TestDevice();
  absl::Status Perform(const v1::Job& job);
  absl::StatusOr<std::shared_ptr<const Problem>> ProblemOf(const v1::Job& job);

  const std::string name_;
  Connection& connection_;
  Evaluator& evaluator_;
  const absl::Notification& abort_;
  std::atomic<time_t> last_test_ = std::time(nullptr);
  // So that only one lane registers again when all find that the server has forgotten the worker.
  std::atomic<int> registrations_ = 0;
  std::atomic<time_t> last_active_;
  std::mutex problems_mutex_;
  // By name and digest.
  std::map<std::pair<std::string, std::string>, std::shared_ptr<const Problem>> problems_;
};

}  // namespace kernseal
