// Evaluations in the store, from their submission to their one verdict.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "kernseal/v1/service.pb.h"
#include "server/store/database.h"

namespace kernseal {

// The topic that is raised when a job is queued. An evaluation's topic is its id.
inline constexpr char kJobsTopic[] = "jobs";

// 0 means no limit.
struct QueueLimits {
  // Evaluations that have not ended: in all, and of one submitter.
  int64_t pending = 0;
  int64_t pending_each = 0;
  // One submitter's submissions a second, of which five seconds' worth may come at once.
  double rate = 0;
};

// An evaluation to be made.
struct Order {
  v1::Submission submission;
  std::string request_id;
  // What the server knows of its verdict: at least the problem, its digest and the submitter.
  v1::Verdict known;
  // A worker must have these, unless they are empty.
  std::string model;
  std::string software;
  // One job for each: a GPU's UUID, or empty for any that no other job of the evaluation has.
  std::vector<std::string> cards = {""};
  bool thorough = false;
  QueueLimits limits;
};

// An evaluation whose jobs have all ended, and which has no verdict yet.
struct Measured {
  struct Job {
    // Empty if it kept losing its workers.
    std::optional<v1::Verdict> measurement;
    // Whether it was the cause.
    bool to_blame = false;
    absl::Time leased;
  };
  v1::Verdict known;
  v1::Submission submission;
  absl::Time created;
  std::vector<Job> jobs;
};

// Thread-safe. Each call is one transaction, and a change is durable once it returns.
class Evaluations {
 public:
  struct Page {
    std::vector<v1::Evaluation> evaluations;
    // Pass it as `before` for the next page. 0 on the last.
    int64_t next = 0;
  };

  explicit Evaluations(Database& database) : database_(database) {}

  // The id of the evaluation that was made for a request, or "". ALREADY_EXISTS if that was for
  // another submission.
  absl::StatusOr<std::string> FindRequest(const std::string& submitter,
                                          const std::string& request_id,
                                          const v1::Submission& submission);
  // A request that was made before gives its first evaluation again.
  // RESOURCE_EXHAUSTED beyond a limit. Counts as an attempt on each open board of its problem,
  // unless a board asked.
  absl::StatusOr<v1::Evaluation> Submit(const Order& order, absl::Time now);
  // With a `submitter`, another's evaluation is NOT_FOUND.
  absl::StatusOr<v1::Evaluation> Get(const std::string& id, const std::string& submitter = "");
  absl::StatusOr<v1::Submission> GetSubmission(const std::string& id);
  // Newest first, without verdicts. An empty `submitter` or `problem` means all.
  absl::StatusOr<Page> List(const std::string& submitter, const std::string& problem,
                            int64_t before, int count);
  absl::Status Cancel(const std::string& id, absl::Time now);

  // The ids of some that may be measured.
  absl::StatusOr<std::vector<std::string>> WithEndedJobs();
  absl::StatusOr<std::optional<Measured>> GetMeasured(const std::string& id);
  // Gives false, and keeps nothing, if the evaluation is done or cancelled.
  absl::StatusOr<bool> Finalise(const v1::Verdict& verdict, const std::string& receipt,
                                absl::Time now);

 private:
  absl::StatusOr<bool> End(const std::string& id, v1::State state, const v1::Verdict& verdict,
                           const std::string& receipt, absl::Time now);

  Database& database_;
};

}  // namespace kernseal
