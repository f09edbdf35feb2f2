// What EvaluationService does, apart from gRPC.
#pragma once

#include <atomic>
#include <functional>
#include <map>
#include <mutex>
#include <string>

#include "server/attest/keys.h"
#include "server/call.h"
#include "server/problems.h"
#include "server/store/store.h"

namespace kernseal {

// Serves submitters: it checks and queues their submissions, and tells them of their evaluations
// and of the problems. service.proto describes each call. A failure is the status that the caller
// gets.
//
// The listener has checked the caller's role already. Another submitter's evaluation is NOT_FOUND
// to all but an admin.
//
// Thread-safe.
class Coordinator {
 public:
  // Hears of an evaluation, on the thread of the call that follows it.
  using Observer = std::function<void(const v1::Evaluation&)>;

  // All references must outlive it.
  Coordinator(Store& store, Problems& problems, const Keyring& keys, QueueLimits limits,
              bool emulated)
      : store_(store), problems_(problems), keys_(keys), limits_(limits), emulated_(emulated) {}

  // Blocks until the evaluation has ended. If the wait fails, the evaluation is cancelled, unless
  // it has a request id to be found by.
  absl::StatusOr<v1::EvaluateResponse> Evaluate(const Call& call,
                                                const v1::EvaluateRequest& request);

  // Returns once the evaluation is safely in the store.
  absl::StatusOr<v1::SubmitResponse> Submit(const Call& call, const v1::SubmitRequest& request);

  absl::StatusOr<v1::GetEvaluationResponse> GetEvaluation(const Call& call,
                                                          const v1::GetEvaluationRequest& request);

  absl::StatusOr<v1::ListEvaluationsResponse> ListEvaluations(
      const Call& call, const v1::ListEvaluationsRequest& request);

  // Calls `report` now and on each change, until the evaluation is done or cancelled.
  absl::Status Watch(const Call& call, const std::string& id, const Observer& report);

  // Not even an admin can cancel a board's own run.
  absl::StatusOr<v1::CancelEvaluationResponse> CancelEvaluation(
      const Call& call, const v1::CancelEvaluationRequest& request);

  // Leaves out the problems that cannot be served.
  absl::StatusOr<v1::ListProblemsResponse> ListProblems(const Call& call,
                                                        const v1::ListProblemsRequest& request);

  absl::StatusOr<v1::GetProblemResponse> GetProblem(const Call& call,
                                                    const v1::GetProblemRequest& request);

  absl::StatusOr<v1::PushProblemResponse> PushProblem(const Call& call,
                                                      const v1::PushProblemRequest& request);

  absl::StatusOr<v1::WithdrawProblemResponse> WithdrawProblem(
      const Call& call, const v1::WithdrawProblemRequest& request);

  // The import is a control of the caller's, which is queued, leased and signed as any other is.
  absl::StatusOr<v1::ImportProblemResponse> ImportProblem(const Call& call,
                                                          const v1::ImportProblemRequest& request);

  absl::StatusOr<v1::GetPublicKeyResponse> GetPublicKey(
      const Call& call, const v1::GetPublicKeyRequest& request) const;

  // Refuses submissions from now on.
  void Drain() { draining_ = true; }

  // Makes the calls that wait give up, now and from now on.
  void Stop() { stopping_ = true; }

 private:
  // Checks the submission and queues it. A repeated request gets its first evaluation again.
  absl::StatusOr<v1::Evaluation> Accept(const Caller& caller, const v1::Submission& submission,
                                        const std::string& request_id);

  // The caller's import of a complete source: one that goes on or has just failed, or else a new
  // one.
  absl::StatusOr<v1::Evaluation> FindOrQueueImport(const Caller& caller,
                                                   const v1::ProblemSource& source);

  // A problem with a pack is also pinned, so that a worker can get it.
  absl::StatusOr<Problems::Pointer> ResolveProblem(const v1::Submission& submission);

  // The GPU model that the submission's jobs must run on, or "" for any.
  absl::StatusOr<std::string> ChooseModel(const v1::Submission& submission, int card_count,
                                          absl::Time now);

  // With the languages that the service lacks.
  absl::StatusOr<v1::Problem> ViewForPrompts(const Problem& problem);

  // An upcoming board's problems are closed to all but admins. This has the board, by problem.
  using Withheld = std::map<std::string, std::string>;
  absl::StatusOr<Withheld> WithheldFrom(const Caller& caller);
  absl::Status CheckNotWithheld(const Caller& caller, const std::string& problem);

  // The evaluation, if the caller may see it.
  absl::StatusOr<v1::Evaluation> GetVisible(const Caller& caller, const std::string& id);

  // As Watch, and gives the evaluation as it ended.
  absl::StatusOr<v1::Evaluation> Follow(const Call& call, const std::string& id,
                                        const Observer& report);
  absl::StatusOr<v1::Evaluation> AcceptAndFollow(const Call& call,
                                                 const v1::EvaluateRequest& request);

  // Runs `wait`, unless the caller has too many calls waiting already. Each holds a thread.
  absl::Status RunAsWaitingCall(const Caller& caller, const std::function<absl::Status()>& wait);

  // Gives how many the caller has now.
  int AddWaitingCalls(const Caller& caller, int change);

  Store& store_;
  Problems& problems_;
  const Keyring& keys_;
  const QueueLimits limits_;
  const bool emulated_;

  std::atomic<bool> draining_ = false;
  std::atomic<bool> stopping_ = false;

  std::mutex waiting_calls_mutex_;
  // By submitter.
  std::map<std::string, int> waiting_calls_;
};

}  // namespace kernseal
