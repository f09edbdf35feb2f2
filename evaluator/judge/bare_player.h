// Plays the bare turns of a thorough comparison. bare_turns.h reads them.
#pragma once

#include "base/crypto.h"
#include "evaluator/judge/judge.h"
#include "evaluator/judge/series.h"

namespace kernseal {

// Adds them to a series whose other turns have been played. Both sides get new runners, twice.
absl::StatusOr<Flow> PlayBareTurns(Judge& judge, Random& random, Series& series);

}  // namespace kernseal
