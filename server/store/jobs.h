// The queue in the store, and the workers that take from it.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/limits.h"
#include "kernseal/v1/worker.pb.h"
#include "server/store/database.h"
#include "server/store/equipment.h"

namespace kernseal {

// A worker as the store knows it, whether or not it still serves.
struct KnownWorker {
  v1::RegisterRequest registration;
  // When it was last heard from, to within a few seconds.
  absl::Time seen;
  // Why its GPU left service, if it did.
  std::string failure;

  bool serves(absl::Time now) const {
    return failure.empty() && now - seen < limits::kWorkerSilence;
  }
};

// Leases jobs to workers, and takes them back from workers that are lost.
//
// A job is queued, then leased, and then ended. One whose worker is lost is queued again, until it
// reaches limits::kJobLeases or limits::kJobStrikes. It then ends without a measurement.
//
// Each call is one transaction. A change that a crash of the database undoes only repeats a job.
// Thread-safe. The database must outlive it, and any call can fail as the database does.
class Jobs {
 public:
  explicit Jobs(Database& database) : database_(database) {}

  // Puts the worker in service, and its GPU too if that had failed. An earlier worker of the same
  // name is taken to have died.
  absl::Status Register(const v1::RegisterRequest& registration, absl::Time now,
                        const Equipment& equipment = {});

  // In order of name, with those that have failed or fallen silent.
  absl::StatusOr<std::vector<KnownWorker>> Workers();

  // Leases the oldest job that the worker can do, of the submitter who has had the least GPU time.
  // A job that has lost a worker shares the next with no other job, in case it was the cause.
  //
  // A job waits for a worker that has what it needs. While none in service has, any worker gets it,
  // and gives no judgement.
  //
  // Empty if the worker can have no job now. NOT_FOUND for a worker that is not registered, or
  // whose GPU is out of service.
  absl::StatusOr<std::optional<v1::Job>> Lease(const std::string& worker, absl::Time now,
                                               absl::Time until);

  // Extends a lease, and notes that its job has begun. FAILED_PRECONDITION for a lease that no
  // longer holds.
  absl::Status Renew(const std::string& lease, const std::string& progress, absl::Time now,
                     absl::Time until);

  // Ends the job, charges its submitter, and gives the evaluation's id. A rejection also drops the
  // evaluation's jobs that are still queued. FAILED_PRECONDITION for a lease that no longer holds.
  absl::StatusOr<std::string> Finish(const std::string& lease, const v1::Verdict& measurement,
                                     absl::Duration device_time, absl::Time now);

  // Queues the worker's jobs again, as if it had never had them. With a `failure` they count as
  // lost, and every worker of its GPU is out of service until it registers again.
  absl::Status Leave(const std::string& worker, const std::string& failure);

  // Takes back the jobs of a worker that has died. Forgets the worker, unless its GPU had failed.
  absl::Status Forget(const std::string& worker);

  // Takes back the jobs whose leases end before `time`, and forgets workers that have long been
  // silent. `lease_time` is how long a lease lasts from its renewal.
  absl::Status Expire(absl::Time time, absl::Duration lease_time);

  absl::StatusOr<bool> AnyQueued();

  // How many jobs are "queued", and how many "leased".
  absl::StatusOr<std::map<std::string, int64_t>> Count();

 private:
  Database& database_;
};

}  // namespace kernseal
