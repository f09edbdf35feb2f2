// Leases jobs, evaluates them, and reports.
#pragma once

#include <atomic>
#include <ctime>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <utility>

#include "absl/synchronization/notification.h"
#include "evaluator/importer/brought_problems.h"
#include "evaluator/judge/evaluator.h"
#include "evaluator/worker/connection.h"
#include "evaluator/worker/health.h"
#include "evaluator/worker/tools.h"

namespace kernseal {

// Puts one device at a server's disposal. It has several lanes: threads that each lease a job,
// evaluate it and send back the measurement. So some jobs compile while one has the device.
//
// It holds no key and no store. The server makes the verdict and signs it.
//
// Call Run once. Other threads stop it through the connection and through `abort`.
class Worker {
 public:
  // All references must outlive the worker. `abort` makes it give up the jobs that it holds.
  Worker(std::string name, Connection& connection, Evaluator& evaluator, BroughtProblems& brought,
         std::function<Tools()> find_tools, const absl::Notification& abort, WorkerHealth& health)
      : name_(std::move(name)),
        connection_(connection),
        evaluator_(evaluator),
        brought_(brought),
        tools_(Tools::Of(evaluator.info())),
        find_tools_(std::move(find_tools)),
        abort_(abort),
        health_(health) {}

  // Serves until Connection::StopLeasing, and then finishes its jobs. Waits out a server that is
  // down. Fails if the server refuses this worker, or if the device fails its self-test. Jobs that
  // it does not finish go back to the queue.
  absl::Status Run();

  // Run also ends, once its jobs have, if a tool that was missing has been installed. Only a new
  // worker with a new evaluator can use that.
  bool found_new_tools() const { return found_new_tools_; }

 private:
  using ProblemPointer = std::shared_ptr<const Problem>;

  absl::Status Register() const;

  // Tells the server why the device failed, if it did. `result` is what the lanes ended with.
  void Leave(const absl::Status& result) const;

  // Leases and performs jobs, one after another. A failure ends the whole worker.
  absl::Status RunLane();

  bool LookForNewTools();
  absl::Status TestDevice();

  // Fails only if the device fails its self-test.
  absl::Status Perform(const v1::Job& job);

  // A problem that cannot be had gives INTERNAL_ERROR.
  v1::Verdict Measure(const v1::Job& job, const Control& control);

  // For a job that brings a problem. CHECKED comes with the pack, and INVALID_PLAN is a refusal.
  v1::Verdict Import(const v1::Job& job, const Control& control, v1::FinishRequest& request);

  // A measurement that the server does not take is dropped.
  void SendMeasurement(const v1::FinishRequest& request);

  absl::StatusOr<ProblemPointer> GetProblem(const v1::Job& job);
  absl::StatusOr<ProblemPointer> FetchProblem(const std::string& name,
                                              const std::string& digest) const;

  // Repeats the call for as long as the server or its store cannot be reached, or until `abort`.
  absl::Status CallWithRetries(const std::function<absl::Status()>& call) const;

  // Tells the heartbeats and the probes that the worker is not stuck.
  void NoteActivity() {
    last_active_ = std::time(nullptr);
    health_.NoteActivity();
  }

  const std::string name_;
  Connection& connection_;
  Evaluator& evaluator_;
  BroughtProblems& brought_;
  const Tools tools_;
  const std::function<Tools()> find_tools_;
  const absl::Notification& abort_;
  WorkerHealth& health_;

  std::atomic<bool> found_new_tools_ = false;
  std::atomic<time_t> last_look_for_tools_ = std::time(nullptr);
  std::atomic<time_t> last_self_test_ = std::time(nullptr);
  // When any of its jobs last moved.
  std::atomic<time_t> last_active_ = 0;
  // So that only one lane registers again when all find that the server has forgotten the worker.
  std::atomic<int> registrations_ = 0;

  std::mutex problems_mutex_;
  // By name and digest.
  std::map<std::pair<std::string, std::string>, ProblemPointer> problems_;
};

}  // namespace kernseal
