// Concrete shapes of a problem.
#pragma once

#include <string>
#include <vector>

#include "base/crypto.h"
#include "evaluator/problem/problem.h"

namespace kernseal {

// Fills in all that follows from the name, dimensions and scalars of `shape`. Fails if the problem
// does not allow them.
absl::StatusOr<Case> ResolveCase(const Problem& problem, Case shape);

// Whether emulation runs it.
bool IsSmall(const Case& shape);

// Cases from the problem's ranges, spread evenly over orders of magnitude.
std::vector<Case> DrawCases(const Problem& problem, int64_t count, bool small_only, Random& random);

// The cases of one evaluation, in order: the unscored ones, the drawn ones, the scored ones. Under
// emulation only small cases are left, and none is scored.
std::vector<Case> CasesToRun(const Problem& problem, int64_t drawn, bool emulated, Random& random);

// Such as "square (m=64, n=64)".
std::string Describe(const Problem& problem, const Case& shape);

}  // namespace kernseal
