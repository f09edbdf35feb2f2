// Starting and cancelling a board's own runs: its confirmations, its finals, its matches and their
// retries.
#pragma once

#include <string>
#include <vector>

#include "absl/time/time.h"
#include "server/boards/position.h"
#include "server/store/store.h"

namespace kernseal {

// Submits the runs that the board's standings need and that do not exist yet, and cancels those
// that no longer matter. Once nothing is left to do, it settles the board until its next event.
//
// A run that gave no judgement is made again after `retry_pause`, and once more after four times
// that.
//
// Any number of threads and servers may call it at once. A run's key is its request id, so the
// store makes each only once.
absl::Status UpdateRuns(Store& store, const std::string& name, absl::Duration retry_pause);

// Starts the one run that a nomination calls for, without a look at the others.
absl::Status StartConfirmation(Store& store, const v1::Board& board, const Position& position,
                               const v1::BoardEvent& nomination);

// The board's runs that have a verdict, oldest first.
absl::StatusOr<std::vector<v1::Evaluation>> FinishedRuns(BoardStore& store,
                                                         const std::string& name);

}  // namespace kernseal
