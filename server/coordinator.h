// What the server does, apart from gRPC: accept submissions, hand out jobs, and sign what comes back.
#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <mutex>
#include <set>
#include <string>

#include "attest/keys.h"
#include "evaluator/problem/catalogue.h"
#include "server/store.h"

namespace kernseal {

// Thread-safe.
class Coordinator {
 public:
  // Says whether the caller has gone away.
  using Abandoned = std::function<bool()>;

  Coordinator(std::unique_ptr<Store> store, Catalogue catalogue, SigningKey key, bool emulated)
      : store_(std::move(store)), catalogue_(std::move(catalogue)), key_(std::move(key)), emulated_(emulated) {}

  // Fails unless the problem can be served. The error quotes none of a pack's private files.
  absl::StatusOr<const Problem*> FindProblem(const std::string& name) const;
  absl::StatusOr<v1::ListProblemsResponse> ListProblems(const v1::ListProblemsRequest& request) const;

  absl::StatusOr<v1::Evaluation> Submit(const v1::Submission& submission, const std::string& request_id);
  absl::StatusOr<v1::ListEvaluationsResponse> List(const v1::ListEvaluationsRequest& request);
  // Calls `report` now and on each change, and returns the evaluation once it is done or cancelled.
  absl::StatusOr<v1::Evaluation> Follow(const std::string& id, const Abandoned& abandoned,
                                        const std::function<void(const v1::Evaluation&)>& report);

  absl::Status Register(const v1::RegisterRequest& request);
  bool IsRegistered(const std::string& worker);
  // Waits some seconds for a job.
  absl::StatusOr<v1::LeaseResponse> Lease(const v1::LeaseRequest& request, const Abandoned& abandoned);
  absl::Status Renew(const v1::RenewRequest& request);
  absl::Status Finish(const v1::FinishRequest& request);
  // Queues again the jobs of a worker that has died.
  absl::Status Forget(const std::string& worker);
  // Likewise for leases that end before `time`.
  absl::Status ExpireLeases(absl::Time time);

  // Makes the calls that wait give up, now and from now on.
  void Stop() { stopping_ = true; }

  Store& store() { return *store_; }
  const Catalogue& catalogue() const { return catalogue_; }
  PublicKey public_key() const { return key_.public_key(); }
  bool emulated() const { return emulated_; }

 private:
  absl::StatusOr<const Problem*> CheckServable(const v1::Submission& submission) const;
  absl::Status CheckKindOfWorker(bool emulated) const;
  absl::Status Wait(uint64_t seen, const Abandoned& abandoned);
  absl::Status SignMeasured();

  const std::unique_ptr<Store> store_;
  const Catalogue catalogue_;
  const SigningKey key_;
  const bool emulated_;
  std::atomic<bool> stopping_ = false;
  std::mutex workers_mutex_;
  std::set<std::string> workers_;
};

}  // namespace kernseal
