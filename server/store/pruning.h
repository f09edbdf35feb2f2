// Frees the sources and the feedback of old evaluations.
#pragma once

#include <cstdint>

#include "server/store/database.h"

namespace kernseal {

// One pass over the evaluations that were submitted before some time, and have ended. Verdicts and
// receipts stay, and so does all of a board's attempts and runs.
//
// Servers may go on meanwhile, and so may other passes. The database must outlive it. Not
// thread-safe.
class Pruning {
 public:
  Pruning(Database& database, absl::Time before) : database_(database), before_(before) {}

  // Prunes a few more, in one transaction.
  absl::Status Step();
  bool done() const { return done_; }

  // What it has freed so far.
  int64_t evaluations() const { return evaluations_; }
  int64_t bytes() const { return bytes_; }

 private:
  Database& database_;
  const absl::Time before_;

  int64_t last_sequence_ = 0;
  bool done_ = false;
  int64_t evaluations_ = 0;
  int64_t bytes_ = 0;
};

}  // namespace kernseal
