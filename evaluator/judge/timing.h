// Times one scored case. docs/timing.md gives the method and its reasons.
#pragma once

#include "evaluator/judge/referee.h"
#include "evaluator/stats/paired.h"

namespace kernseal {

// Both sides must be on the stage. Sets the case's timing and `estimate`.
Going TimeCase(Referee& referee, stats::Estimate& estimate);

void SetSpeedup(const stats::Estimate& estimate, v1::Interval& interval);

}  // namespace kernseal
