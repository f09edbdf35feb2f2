// Decides whether measured errors pass a problem's rule.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "evaluator/problem/missed_elements.h"
#include "evaluator/problem/problem.h"
#include "kernseal/v1/verdict.pb.h"

namespace kernseal {

// The errors of one output on one turn. Under the checker rule there is one of these in all, for
// the checker's items.
struct Errors {
  // The worst element's error in units of `scale`. Infinite for a misplaced NaN or infinity, and
  // for any difference where the comparison is exact.
  double element = 0;
  // Where that element is, counted row by row, and what it was compared with.
  int64_t element_index = 0;
  double value = 0;
  double expected = 0;
  double scale = 0;

  // The worst row's RMS error, or its relative L2 error under row_percentile.
  double row = 0;
  int64_t row_index = 0;

  // The least element error that would explain the worst row's projection.
  double projection = 0;
  int64_t projection_index = 0;

  // The larger of the mean signed error and the mean error away from zero.
  double bias = 0;

  // How many of the elements, rows or items that the rule counts are over its limit.
  int64_t misses = 0;
  int64_t counted = 0;
  // Where they lie, if they are elements and there are any.
  std::optional<MissedElements> missed;
};

// How near a turn came to breaking the rule, and where.
struct Finding {
  // The worst error as a share of what is allowed.
  double share = 0;
  // These two are of the worst error, unless an element fails: that says more than its row does.
  // Both are empty if there is no error at all.
  v1::Evidence evidence;
  std::string message;

  bool passes() const { return share <= 1; }
};

// The worst finding of a turn. `errors` is in the order of Outputs. Fails if it has the wrong
// length, or if the admission lacks a tolerance that the rule needs.
absl::StatusOr<Finding> Assess(const Problem& problem, const Case& shape, const Profile& profile,
                               const std::vector<Errors>& errors);

// The error beyond which an element or a row of that output counts among Errors::misses. Infinite
// while a calibrated rule has no tolerances yet.
double MissLimit(const Problem& problem, const Case& shape, const Profile& profile, size_t output);

// The rule in a sentence or two, for submitters.
std::string DescribeRule(const Problem& problem);

}  // namespace kernseal
