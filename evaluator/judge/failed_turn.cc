#include "evaluator/judge/failed_turn.h"

#include <algorithm>

#include "absl/strings/escaping.h"
#include "evaluator/problem/cases.h"

namespace kernseal {
namespace {

constexpr size_t kKeyDigits = 64;

}  // namespace

absl::StatusOr<Case> CaseOf(const Problem& problem, const v1::Failure& failure, bool emulated) {
  const auto declared = std::ranges::find(problem.cases, failure.case_name(), &Case::name);
  const Dimensions dimensions(failure.dimensions().begin(), failure.dimensions().end());
  const Case drawn{.name = failure.case_name(), .dimensions = dimensions};
  ASSIGN_OR_RETURN(Case shape,
                   declared != problem.cases.end() ? *declared : ResolveCase(problem, drawn));
  if (!emulated) return shape;

  if (!IsSmall(shape)) {
    return Unmet("case ", Describe(problem, shape), " is too large to emulate; replay it on a GPU");
  }
  shape.scored = false;
  return shape;
}

absl::StatusOr<Turn> TurnOf(const Problem& problem, const v1::Failure& failure) {
  const auto profile = std::ranges::find(problem.profiles, failure.profile(), &Profile::name);
  const std::optional<Stress> stress = StressNamed(failure.stress());
  const bool knows_stress = failure.stress().empty() || stress;
  if (profile == problem.profiles.end() || failure.input_key().size() != kKeyDigits ||
      !knows_stress) {
    return Invalid("the verdict names no turn to replay");
  }

  return Turn{
      .key = absl::HexStringToBytes(failure.input_key()),
      .profile = static_cast<size_t>(profile - problem.profiles.begin()),
      .stress = stress,
  };
}

}  // namespace kernseal
