// Finds again the case and the turn that a verdict's failure names.
#pragma once

#include "evaluator/device/turn.h"
#include "evaluator/problem/problem.h"

namespace kernseal {

// The problem's own case of that name, or else the drawn one that the failure describes.
absl::StatusOr<Case> CaseOf(const Problem& problem, const v1::Failure& failure, bool emulated);

// INVALID_ARGUMENT for a failure that was on no single turn.
absl::StatusOr<Turn> TurnOf(const Problem& problem, const v1::Failure& failure);

}  // namespace kernseal
