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

// Thread-safe. Another submitter's evaluation is NOT_FOUND to all but an admin.
class Coordinator {
 public:
  // All references must outlive it.
  Coordinator(Store& store, Problems& problems, const Keyring& keys, QueueLimits limits,
              bool emulated)
      : store_(store), problems_(problems), keys_(keys), limits_(limits), emulated_(emulated) {}

  absl::StatusOr<v1::EvaluateResponse> Evaluate(const Call& call,
                                                const v1::EvaluateRequest& request);
  absl::StatusOr<v1::SubmitResponse> Submit(const Call& call, const v1::SubmitRequest& request);
  absl::StatusOr<v1::GetEvaluationResponse> GetEvaluation(const Call& call,
                                                          const v1::GetEvaluationRequest& request);
  absl::StatusOr<v1::ListEvaluationsResponse> ListEvaluations(
      const Call& call, const v1::ListEvaluationsRequest& request);
  // Calls `report` now and on each change, until the evaluation is done or cancelled.
  absl::Status Watch(const Call& call, const std::string& id,
                     const std::function<void(const v1::Evaluation&)>& report);
  absl::StatusOr<v1::CancelEvaluationResponse> CancelEvaluation(
      const Call& call, const v1::CancelEvaluationRequest& request);
  absl::StatusOr<v1::ListProblemsResponse> ListProblems(const Call& call,
                                                        const v1::ListProblemsRequest& request);
  absl::StatusOr<v1::GetProblemResponse> GetProblem(const Call& call,
                                                    const v1::GetProblemRequest& request);
  absl::StatusOr<v1::PushProblemResponse> PushProblem(const Call& call,
                                                      const v1::PushProblemRequest& request);
  absl::StatusOr<v1::GetPublicKeyResponse> GetPublicKey(
      const Call& call, const v1::GetPublicKeyRequest& request) const;

  // Refuses submissions from now on.
  void Drain() { draining_ = true; }
  // Makes the calls that wait give up, now and from now on.
  void Stop() { stopping_ = true; }

 private:
  absl::StatusOr<v1::Evaluation> Accept(const Caller& caller, const v1::Submission& submission,
                                        const std::string& request_id);
  absl::StatusOr<v1::Evaluation> Get(const Caller& caller, const std::string& id);
  absl::StatusOr<v1::Evaluation> Follow(const Call& call, const std::string& id,
                                        const std::function<void(const v1::Evaluation&)>& report);
  // Each waiting call holds a thread, so a submitter may have only so many.
  absl::Status Waiting(const Caller& caller, const std::function<absl::Status()>& wait);

  Store& store_;
  Problems& problems_;
  const Keyring& keys_;
  const QueueLimits limits_;
  const bool emulated_;
  std::atomic<bool> draining_ = false;
  std::atomic<bool> stopping_ = false;
  std::mutex waiting_mutex_;
  std::map<std::string, int> waiting_;
};

}  // namespace kernseal
