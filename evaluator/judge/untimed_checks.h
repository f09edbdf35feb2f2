// The steps of an evaluation that play turns only to check them.
#pragma once

#include "evaluator/judge/judge.h"

namespace kernseal {

// Has each untrusted side play the case once with each profile, and then its stress launches.
absl::StatusOr<Flow> CheckCase(Judge& judge, size_t case_index);

// Plays the cheapest case until the evaluation has its least number of launches. A cheat that
// counts its launches must meet about as many without timing as with it.
absl::StatusOr<Flow> MakeUpLaunches(Judge& judge);

// Where the problem demands it: plays some earlier turns again, and compares the bits of the
// outputs. Each untrusted side gets a new runner for this, which cannot remember its first answers.
absl::StatusOr<Flow> CheckRepeatability(Judge& judge);

// How many turns CheckCase and CheckRepeatability together give one side for one case.
size_t UntimedTurnsForEachCase(const Problem& problem);

}  // namespace kernseal
