// Plays stress launches. One that a side gets wrong is only noted: trusted_check.h decides.
#pragma once

#include "evaluator/judge/judge.h"

namespace kernseal {

// How many each untrusted side gets in the loaded case.
size_t StressLaunchesFor(Judge& judge);

// Each untrusted side plays it. A side that misses plays another, since a miss may prove nothing.
absl::StatusOr<Flow> PlayStressLaunch(Judge& judge, const Turn& turn);

// All of them, for a loaded case that is not timed.
absl::StatusOr<Flow> StressCase(Judge& judge);

}  // namespace kernseal
