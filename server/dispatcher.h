// What WorkerService does, apart from gRPC: hands out jobs, and signs what comes back.
#pragma once

#include <atomic>
#include <mutex>
#include <set>
#include <string>

#include "server/attest/keys.h"
#include "server/call.h"
#include "server/metrics.h"
#include "server/problems.h"

namespace kernseal {

// The names of the workers that a server starts itself begin so.
inline constexpr char kLocalWorkerPrefix[] = "local-";

// Thread-safe.
class Dispatcher {
 public:
  // All references must outlive it.
  Dispatcher(Store& store, Problems& problems, const SigningKey& key, Metrics& metrics,
             absl::Duration lease_time, bool emulated)
      : store_(store),
        problems_(problems),
        key_(key),
        metrics_(metrics),
        lease_time_(lease_time),
        emulated_(emulated) {}

  absl::StatusOr<v1::RegisterResponse> Register(const Call& call,
                                                const v1::RegisterRequest& request);
  // Waits some seconds for a job.
  absl::StatusOr<v1::LeaseResponse> Lease(const Call& call, const v1::LeaseRequest& request);
  absl::StatusOr<v1::GetPackResponse> GetPack(const Call& call, const v1::GetPackRequest& request);
  absl::StatusOr<v1::RenewResponse> Renew(const Call& call, const v1::RenewRequest& request);
  absl::StatusOr<v1::FinishResponse> Finish(const Call& call, const v1::FinishRequest& request);
  absl::StatusOr<v1::LeaveResponse> Leave(const Call& call, const v1::LeaveRequest& request);

  // For local workers.
  bool IsRegistered(const std::string& worker);
  // Queues its jobs again. They count as lost only if it `died`, and was not stopped.
  absl::Status Forget(const std::string& worker, bool died);

  // Call it about once a second, from one thread. Takes back leases that have ended, and signs what
  // a crash left unsigned. After a start or an outage, workers first get one lease's time to renew.
  absl::Status Maintain(absl::Time now);

  // Hands out no more jobs.
  void Drain() { draining_ = true; }

 private:
  // After a signal, when there may be many who wait for one job.
  absl::StatusOr<std::optional<v1::Job>> LeaseInTurn(const std::string& worker, uint64_t version);
  absl::StatusOr<std::optional<v1::Job>> LeaseNow(const std::string& worker);
  absl::Status SignIfMeasured(const std::string& id);
  absl::Status SignAllMeasured();

  Store& store_;
  Problems& problems_;
  const SigningKey& key_;
  Metrics& metrics_;
  const absl::Duration lease_time_;
  const bool emulated_;
  std::atomic<bool> draining_ = false;
  absl::Time reachable_since_ = absl::InfiniteFuture();
  std::mutex turn_mutex_;
  // The version of the jobs' signal at which the queue was last seen empty.
  std::optional<uint64_t> empty_at_;
  std::mutex workers_mutex_;
  std::set<std::string> local_workers_;
};

}  // namespace kernseal
