// What WorkerService does, apart from gRPC: hands out jobs, and signs what comes back.
#pragma once

#include <atomic>
#include <cstdint>
#include <mutex>
#include <optional>
#include <set>
#include <string>

#include "server/attest/keys.h"
#include "server/call.h"
#include "server/metrics.h"
#include "server/problems.h"

namespace kernseal {

// The names of the workers that a server starts itself begin so.
inline constexpr char kLocalWorkerPrefix[] = "local-";

// Serves workers. Once all the jobs of an evaluation have ended, it signs the verdict. worker.proto
// describes each call. A failure is the status that the worker gets.
//
// Leases and measurements are in the store, so a worker may lease a job from one server and finish
// it on another.
//
// Thread-safe, but for Maintain.
class Dispatcher {
 public:
  // All references must outlive it. A lease ends `lease_time` after it was given or last renewed.
  Dispatcher(Store& store, Problems& problems, const SigningKey& key, Metrics& metrics,
             absl::Duration lease_time, bool emulated)
      : store_(store),
        problems_(problems),
        key_(key),
        metrics_(metrics),
        lease_time_(lease_time),
        emulated_(emulated) {}

  // Refuses a GPU worker if the server emulates, and an emulating one if it does not.
  absl::StatusOr<v1::RegisterResponse> Register(const Call& call,
                                                const v1::RegisterRequest& request);

  // Waits some seconds for a job. If none comes, it succeeds without one.
  absl::StatusOr<v1::LeaseResponse> Lease(const Call& call, const v1::LeaseRequest& request);

  absl::StatusOr<v1::GetPackResponse> GetPack(const Call& call, const v1::GetPackRequest& request);

  absl::StatusOr<v1::RenewResponse> Renew(const Call& call, const v1::RenewRequest& request);

  // Succeeds once the store has the measurement, even if the verdict cannot be signed yet.
  absl::StatusOr<v1::FinishResponse> Finish(const Call& call, const v1::FinishRequest& request);

  absl::StatusOr<v1::LeaveResponse> Leave(const Call& call, const v1::LeaveRequest& request);

  // Whether this local worker has registered here, and has not been forgotten since.
  bool IsRegistered(const std::string& worker);

  // Queues a worker's jobs again. They count as lost only if it `died`, and was not stopped.
  absl::Status Forget(const std::string& worker, bool died);

  // Takes back leases that have ended, and signs what a crash left unsigned. After a start or an
  // outage, workers first get one lease's time to renew.
  //
  // Call it at least once a second, always from the same thread.
  absl::Status Maintain(absl::Time now);

  // Hands out no more jobs.
  void Drain() { draining_ = true; }

 private:
  absl::StatusOr<std::optional<v1::Job>> LeaseNow(const std::string& worker);

  // One signal wakes every call that waits, though there may be only one job. So they ask the store
  // one at a time, and stop asking once the queue is empty.
  absl::StatusOr<std::optional<v1::Job>> LeaseAfterSignal(const std::string& worker,
                                                          uint64_t version);

  // Does nothing unless all the evaluation's jobs have ended.
  absl::Status SignIfMeasured(const std::string& id);

  // Goes on after a failure, and gives the first.
  absl::Status SignAllMeasured();

  Store& store_;
  Problems& problems_;
  const SigningKey& key_;
  Metrics& metrics_;
  const absl::Duration lease_time_;
  const bool emulated_;

  std::atomic<bool> draining_ = false;

  // Since when Maintain has not failed. Infinite at first, and after a failure.
  absl::Time reachable_since_ = absl::InfiniteFuture();

  std::mutex after_signal_mutex_;
  // The version of the jobs' signal at which the queue was last seen empty.
  std::optional<uint64_t> empty_at_version_;

  std::mutex local_workers_mutex_;
  std::set<std::string> local_workers_;
};

}  // namespace kernseal
