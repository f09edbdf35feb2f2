// The seam between the server and what lasts: evaluations, and the queue of their jobs.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "absl/time/time.h"
#include "base/status.h"
#include "kernseal/v1/worker.pb.h"

namespace kernseal {

// An evaluation whose job has ended, and which has no verdict yet.
struct Measured {
  std::string id;
  std::string submitter;
  v1::Submission submission;
  // Empty if its workers kept dying.
  std::optional<v1::Verdict> measurement;
};

struct Page {
  std::vector<v1::Evaluation> evaluations;
  // Pass it as `before` for the next page. 0 on the last.
  int64_t next = 0;
};

// Thread-safe. Each call is one transaction.
class Store {
 public:
  virtual ~Store() = default;

  // Durable once it returns. A submitter's request id gives its first evaluation again, or ALREADY_EXISTS if that was
  // for another submission.
  virtual absl::StatusOr<v1::Evaluation> Submit(const v1::Submission& submission, const std::string& submitter,
                                                const std::string& request_id) = 0;
  virtual absl::StatusOr<v1::Evaluation> Get(const std::string& id) = 0;
  // Newest first, without verdicts. An empty `problem` means all.
  virtual absl::StatusOr<Page> List(const std::string& problem, int64_t before, int count) = 0;
  virtual absl::Status Cancel(const std::string& id) = 0;

  // The oldest queued job, if any. One that has lost a worker shares the next with no other job, in case it was the cause.
  virtual absl::StatusOr<std::optional<v1::Job>> Lease(const std::string& worker, absl::Time until) = 0;
  // Both give FAILED_PRECONDITION for a lease that no longer holds.
  virtual absl::Status Renew(const std::string& lease, const std::string& progress, absl::Time until) = 0;
  virtual absl::Status Finish(const std::string& lease, const v1::Verdict& measurement) = 0;
  // Queues again the jobs that `worker` holds and those whose leases end before `time`. A job that has had
  // `max_attempts` leases ends without a measurement instead.
  virtual absl::Status Reclaim(const std::string& worker, absl::Time time, int max_attempts) = 0;
  // Queues every leased job again, without counting the attempt. For a server that is stopping.
  virtual absl::Status ReturnLeases() = 0;

  virtual absl::StatusOr<std::vector<Measured>> AwaitingVerdict() = 0;
  // Durable once it returns. Does nothing to an evaluation that is done or cancelled.
  virtual absl::Status Finalise(const v1::Verdict& verdict, const std::string& receipt) = 0;

  // Grows with every change.
  virtual uint64_t Version() = 0;
  // Returns once the version differs from `seen`, or at the deadline.
  virtual void AwaitChange(uint64_t seen, absl::Time deadline) = 0;
};

}  // namespace kernseal
