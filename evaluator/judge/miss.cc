#include "evaluator/judge/miss.h"

#include <algorithm>
#include <cmath>

#include "absl/strings/str_join.h"

namespace kernseal {
namespace {

constexpr double kLeastShareOfAMiss = 2;
// Honest orders of summation differ about fivefold, and one launch's errors scatter too.
constexpr double kFarBetter = 16;
// That scatter is known to be small where a member stays within the limit that admission set.
constexpr double kFarBetterWithinTheLimit = 8;

// Whether the right answer is no finite number of its type, though every input was finite. Honest
// kernels then differ in whether they give an infinity or a NaN.
bool HasOverflowed(const Problem& problem, const v1::Evidence& evidence) {
  const auto has_special = [](const Tensor& each) {
    return each.domain && !each.domain->special.empty();
  };
  const auto output = std::ranges::find(problem.tensors, evidence.tensor(), &Tensor::name);
  if (output == problem.tensors.end() || std::ranges::any_of(problem.tensors, has_special)) {
    return false;
  }
  return !(std::abs(evidence.expected()) <= FormatOf(output->type).max);
}

}  // namespace

bool IsMiss(const Problem& problem, const Finding& finding) {
  if (finding.passes() || HasOverflowed(problem, finding.evidence)) return false;
  return problem.rule.kind != RuleKind::kCalibrated || finding.share > kLeastShareOfAMiss;
}

bool IsFarBetter(double honest_share, double missed_share) {
  const double factor = honest_share <= 1 ? kFarBetterWithinTheLimit : kFarBetter;
  return factor * honest_share < missed_share;
}

std::string ExplainStress(const Problem& problem, const Case& shape, const Turn& turn) {
  const StressPlan plan = PlanStress(problem, shape, turn.profile, *turn.stress, turn.key);
  if (plan.phrases.empty()) return ". The values were ordinary, and only the shape was new";
  return ". The inputs were unusual, but within the domain: " + absl::StrJoin(plan.phrases, "; ");
}

}  // namespace kernseal
