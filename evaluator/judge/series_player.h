// Plays the turns of a series. series.h decides how many there are, and what they mean.
#pragma once

#include "evaluator/judge/judge.h"
#include "evaluator/judge/series.h"

namespace kernseal {

// Under `sustained`, this load comes before the first of a run of turns.
inline constexpr absl::Duration kWarmUpLoad = absl::Milliseconds(500);

// Under `sustained`, the load before each turn.
inline constexpr absl::Duration kTurnLoad = absl::Milliseconds(5);

// How long the GPU is left alone to cool, or for another process to leave it.
inline constexpr absl::Duration kPauseAfterNoise = absl::Milliseconds(250);

// Fills an empty series from the loaded case, to which both sides must be bound. Each attempt has
// its own secret order.
absl::StatusOr<Flow> PlaySeries(Judge& judge, int attempt, Series& series);

}  // namespace kernseal
