// Makes a problem of the tensors and shapes that a comparison gives in place of one.
#pragma once

#include "evaluator/problem/problem.h"
#include "kernseal/v1/verdict.pb.h"

namespace kernseal {

// What verdicts and lists call a problem that is only tensors and shapes. No pack can have this
// name.
inline constexpr char kUnnamedProblem[] = "(unnamed)";

// The problem of a comparison that has no pack. It needs no admitting, and nothing of `interface`
// becomes code that the judge runs. INVALID_ARGUMENT says what the submitter must change.
absl::StatusOr<Problem> ProblemOf(const v1::Interface& interface);

}  // namespace kernseal
