// Choosing GPUs, and making one verdict of what several measured.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "server/store/evaluations.h"
#include "server/store/jobs.h"

namespace kernseal {

// The GPUs of one model that were in service at some moment. Workers with one UUID are one card, so
// there may be more workers than cards.
struct Cards {
  std::string model;
  std::set<std::string> uuids;
  std::vector<v1::RegisterRequest> workers;
};

// All the cards of one model. That is the model called `wanted`, or else the one whose name holds
// `wanted`, ignoring letter case. With none wanted, it is the model with the most cards. An empty
// `software` means any.
//
// INVALID_ARGUMENT if `wanted` could mean several models. FAILED_PRECONDITION, which says what
// there is, if there are fewer than `count` cards.
absl::StatusOr<Cards> FindCards(const std::vector<KnownWorker>& workers, const std::string& wanted,
                                const std::string& software, int count, absl::Time now);

// The verdict to sign for an evaluation, which must have at least one job. Any card's rejection is
// the verdict. Nothing that only the server knows is taken from a worker.
//
// The combined speedup, and each end of its interval, is the geometric mean of the cards' own,
// which holds however their errors are correlated.
v1::Verdict Conclude(const Measured& measured, absl::Time now);

// Of the values, of the low ends and of the high ends. There must be at least one interval.
v1::Interval GeometricMean(const std::vector<v1::Interval>& intervals);

}  // namespace kernseal
