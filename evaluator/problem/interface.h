#pragma once

#include "evaluator/problem/problem.h"
#include "kernseal/v1/verdict.pb.h"

namespace kernseal {

// What verdicts and lists call a problem that is only tensors and shapes. No pack can have this
// name.
inline constexpr char kUnnamedProblem[] = "(unnamed)";

// The problem of a comparison that has no pack. Nothing of `interface` becomes code that the judge
// runs.
absl::StatusOr<Problem> ProblemOf(const v1::Interface& interface);

}  // namespace kernseal
