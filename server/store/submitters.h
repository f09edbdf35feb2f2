// Each submitter's account in the store: the evaluations that they have pending, the GPU time that
// they have been charged, and their rate. The queue's limits are checked against it, and it decides
// who is served next.
//
// Each function works within the caller's transaction, and locks the submitter's row until that
// ends.
#pragma once

#include <cstdint>
#include <string>

#include "absl/time/time.h"
#include "server/store/database.h"

namespace kernseal {

// What the queue takes, over all the servers of a store. 0 means no limit.
struct QueueLimits {
  // Evaluations that have not ended: in all, and of one submitter.
  int64_t pending = 0;
  int64_t pending_each = 0;
  // One submitter's submissions a second, of which five seconds' worth may come at once.
  double rate = 0;
  // The sources and the feedback that the store keeps for one submitter.
  int64_t bytes_each = 0;
};

// Counts a new evaluation, whose submission has `bytes`. RESOURCE_EXHAUSTED beyond a limit of the
// queue, and FAILED_PRECONDITION beyond the quota of bytes, which no waiting mends. The transaction
// must then be rolled back.
absl::Status AddPending(Session& session, const std::string& submitter, int64_t bytes,
                        const QueueLimits& limits, absl::Time now);

// `bytes` is negative for what has been pruned.
absl::Status AddKeptBytes(Session& session, const std::string& submitter, int64_t bytes);

// Counts the end of an evaluation, and charges for the leases that it cut short.
absl::Status RemovePending(Session& session, const std::string& submitter, int64_t charged_us);

// Charges for a job that has been finished.
absl::Status ChargeSubmitter(Session& session, const std::string& submitter, int64_t charged_us);

}  // namespace kernseal
