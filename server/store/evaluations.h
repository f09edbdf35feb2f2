// Evaluations in the store, from their submission to their one verdict.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "kernseal/v1/service.pb.h"
#include "server/store/database.h"
#include "server/store/equipment.h"
#include "server/store/submitters.h"

namespace kernseal {

// The topic that is raised when a job is queued. An evaluation's topic is its id.
inline constexpr char kJobsTopic[] = "jobs";

// An evaluation to be made.
struct Order {
  v1::Submission submission;
  // The submitter's own name for the request, which makes it safe to repeat. It may be empty.
  std::string request_id;
  // What the server knows of its verdict: at least the problem, its digest and the submitter.
  v1::Verdict known;

  // A worker must have these, unless they are empty.
  std::string model;
  std::string software;
  // A worker that has less gets the job only while none in service has this.
  Equipment needs;
  // One job for each: a GPU's UUID, or empty for any that no other job of the evaluation has.
  std::vector<std::string> cards = {""};

  // Passed on to the worker, in each v1::Job.
  bool thorough = false;
  QueueLimits limits;
};

// An evaluation whose jobs have all ended, and which has no verdict yet.
struct Measured {
  struct Job {
    // Empty if it kept losing its workers.
    std::optional<v1::Verdict> measurement;
    // Whether it is taken to have brought them down.
    bool to_blame = false;
    // When its last lease began.
    absl::Time leased;
  };

  // The order's, with the evaluation's id and the boards on which it counted.
  v1::Verdict known;
  v1::Submission submission;
  absl::Time created;
  // At least one, in the order of the cards. A job that a rejection made needless is not here.
  std::vector<Job> jobs;
};

// What becomes of an evaluation whose submission or measurement cannot be read.
v1::Verdict VerdictOnDamage();

// Queues evaluations, reads them, and ends each once: with a verdict, or by cancelling it. Jobs
// hands out the work in between.
//
// Each change is one transaction, and is durable once it returns. Thread-safe. The database must
// outlive it, and any call can fail as the database does.
class Evaluations {
 public:
  // One page of a list.
  struct Page {
    std::vector<v1::Evaluation> evaluations;
    // Pass it as `before` for the next page. 0 on the last.
    int64_t next = 0;
  };

  explicit Evaluations(Database& database) : database_(database) {}

  // The id of the evaluation that was made for a request, or "" if none was. ALREADY_EXISTS if that
  // was for another submission.
  absl::StatusOr<std::string> FindRequest(const std::string& submitter,
                                          const std::string& request_id,
                                          const v1::Submission& submission);

  // Queues an evaluation and its jobs. RESOURCE_EXHAUSTED beyond one of the order's limits.
  //
  // A request that was made before gives its first evaluation again, or fails as FindRequest does.
  // Unless it is a control or practice, or a board asked for it, a new evaluation counts as an
  // attempt on each open board of its problem, and fails as CountAttempt does.
  absl::StatusOr<v1::Evaluation> Submit(const Order& order, absl::Time now);

  // With its verdict and its receipt, if it is done. NOT_FOUND if there is none. With a
  // `submitter`, another's evaluation is NOT_FOUND too.
  absl::StatusOr<v1::Evaluation> Get(const std::string& id, const std::string& submitter = "");

  // It does not check who asks. NOT_FOUND if there is no such evaluation, or it was pruned.
  absl::StatusOr<v1::Submission> GetSubmission(const std::string& id);

  // Newest first, without verdicts. An empty `submitter` or `problem` means all. For the first
  // page, `before` is INT64_MAX. `count` must be at least 1.
  absl::StatusOr<Page> List(const std::string& submitter, const std::string& problem,
                            int64_t before, int count);

  // Drops the evaluation's jobs, and charges its submitter for those that were leased. Does nothing
  // to an evaluation that has ended or does not exist.
  absl::Status Cancel(const std::string& id, absl::Time now);

  // Cancels all that have not ended, of each submitter who has no valid token left. Gives how many.
  absl::StatusOr<size_t> CancelThoseOfRevokedTokens(absl::Time now);

  // The ids of evaluations that are ready for GetMeasured. Of very many, it gives only some.
  absl::StatusOr<std::vector<std::string>> WithEndedJobs();

  // Empty if one of its jobs has not ended, or if the evaluation has ended or does not exist.
  absl::StatusOr<std::optional<Measured>> GetMeasured(const std::string& id);

  // Ends the evaluation that the verdict names. Gives false, and keeps nothing, if it is done or
  // cancelled already.
  absl::StatusOr<bool> Finalise(const v1::Verdict& verdict, const std::string& receipt,
                                absl::Time now);

 private:
  // Gives whether it was this call that ended it.
  absl::StatusOr<bool> End(const std::string& id, v1::State state, const v1::Verdict& verdict,
                           const std::string& receipt, absl::Time now);

  Database& database_;
};

}  // namespace kernseal
