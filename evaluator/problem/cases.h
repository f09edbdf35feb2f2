// The cases of a problem: working out their sizes, drawing new ones, and choosing those to run.
#pragma once

#include <string>
#include <vector>

#include "base/crypto.h"
#include "evaluator/problem/problem.h"

namespace kernseal {

// Fills in all that follows from the name, dimensions and scalars of `shape`. A scalar that it does
// not set gets the problem's value. INVALID_ARGUMENT if the problem does not allow the case.
absl::StatusOr<Case> ResolveCase(const Problem& problem, Case shape);

// Whether emulation runs it.
bool IsSmall(const Case& shape);

// The smallest case, unscored, if PyTorch can run it on a CPU in a moment. Otherwise none.
std::vector<Case> CaseToRehearse(const Problem& problem);

// A value up to its `draw_max`, spread evenly over orders of magnitude.
int64_t DrawDimension(const Dimension& dimension, Random& random);

// Cases from the problem's ranges, spread evenly over orders of magnitude. There may be fewer than
// `count` if the problem allows very few of the draws.
std::vector<Case> DrawCases(const Problem& problem, int64_t count, bool small_only, Random& random);

// The cases of one evaluation, in order: the unscored ones, the drawn ones, the scored ones. Under
// emulation only small cases are left, and none is scored.
std::vector<Case> CasesToRun(const Problem& problem, int64_t drawn, bool emulated, Random& random);

// The index on each side of the element that lies at `offset`.
std::vector<int64_t> IndexOf(int64_t offset, const std::vector<int64_t>& shape);

// Such as "square (m=64, n=64)".
std::string Describe(const Problem& problem, const Case& shape);

}  // namespace kernseal
