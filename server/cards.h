// Choosing GPUs, and making one verdict of what several measured.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "server/store/evaluations.h"
#include "server/store/jobs.h"

namespace kernseal {

// The GPUs of one model that are in service. Workers with one UUID are one card.
struct Cards {
  std::string model;
  std::set<std::string> uuids;
  std::vector<v1::RegisterRequest> workers;
};

// Of the one model whose name holds `wanted`, in either case; or, with none wanted, of the model
// with the most cards. An empty `software` means any. FAILED_PRECONDITION says what there is,
// unless there are at least `count`.
absl::StatusOr<Cards> FindCards(const std::vector<KnownWorker>& workers, const std::string& wanted,
                                const std::string& software, int count, absl::Time now);

// Any card's rejection is the verdict. The combined speedup, and each end of its interval, is the
// geometric mean of the cards' own, which holds however their errors are correlated. Nothing that
// only the server knows is taken from a worker.
v1::Verdict Conclude(const Measured& measured, absl::Time now);

v1::Interval GeometricMean(const std::vector<v1::Interval>& intervals);

}  // namespace kernseal
