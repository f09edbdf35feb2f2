// The queue in the store, and the workers that take from it.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "kernseal/v1/worker.pb.h"
#include "server/store/database.h"

namespace kernseal {

// A worker that has not been heard from for this long is not counted.
inline constexpr absl::Duration kWorkerSilence = absl::Seconds(45);

struct KnownWorker {
  v1::RegisterRequest registration;
  absl::Time seen;
  // Why its GPU left service, if it did.
  std::string failure;

  bool serves(absl::Time now) const { return failure.empty() && now - seen < kWorkerSilence; }
};

// Thread-safe. Each call is one transaction. A change that a crash of the database undoes only
// repeats a job.
class Jobs {
 public:
  explicit Jobs(Database& database) : database_(database) {}

  absl::Status Register(const v1::RegisterRequest& registration, absl::Time now);
  absl::StatusOr<std::vector<KnownWorker>> Workers();

  // The oldest job that the worker can do, of the submitter who has had the least GPU time. A job
  // that has lost a worker shares the next with no other job, in case it was the cause. NOT_FOUND
  // for a worker that is not registered.
  absl::StatusOr<std::optional<v1::Job>> Lease(const std::string& worker, absl::Time now,
                                               absl::Time until);
  // Both give FAILED_PRECONDITION for a lease that no longer holds. Finish gives the evaluation's
  // id.
  absl::Status Renew(const std::string& lease, const std::string& progress, absl::Time now,
                     absl::Time until);
  absl::StatusOr<std::string> Finish(const std::string& lease, const v1::Verdict& measurement,
                                     absl::Duration device_time, absl::Time now);

  // Queues the worker's jobs again, as if it had never had them. With a `failure` they count, and
  // every worker of its GPU is out of service until it registers again.
  absl::Status Leave(const std::string& worker, const std::string& failure);
  // Queues again the jobs of a worker that has died.
  absl::Status Forget(const std::string& worker);
  // Likewise for leases that end before `time`. Also forgets workers that have long been silent.
  absl::Status Expire(absl::Time time, absl::Duration lease_time);

  absl::StatusOr<bool> AnyQueued();
  // How many are "queued" and "leased".
  absl::StatusOr<std::map<std::string, int64_t>> Count();

 private:
  Database& database_;
};

}  // namespace kernseal
