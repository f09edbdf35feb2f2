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
};

// Counts a new evaluation. RESOURCE_EXHAUSTED beyond a limit, and the transaction must then be
// rolled back.
absl::Status AddPending(Session& session, const std::string& submitter, const QueueLimits& limits,
                        absl::Time now);

// Counts the end of an evaluation, and charges for the leases that it cut short.
absl::Status RemovePending(Session& session, const std::string& submitter, int64_t charged_us);

// Charges for a job that has been finished.
absl::Status ChargeSubmitter(Session& session, const std::string& submitter, int64_t charged_us);

}  // namespace kernseal
