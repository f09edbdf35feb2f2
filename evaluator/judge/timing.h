// Times one scored case. docs/timing.md gives the method and its reasons.
#pragma once

#include "evaluator/judge/judge.h"

namespace kernseal {

// Plays series until one is free of noise and of doubt. Sets the case's timing from that one, and
// counts it in the score.
absl::StatusOr<Flow> TimeCase(Judge& judge, size_t case_index);

}  // namespace kernseal
