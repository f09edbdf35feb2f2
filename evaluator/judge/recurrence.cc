#include "evaluator/judge/recurrence.h"

#include <algorithm>
#include <bit>

#include "evaluator/judge/protocol.h"

namespace kernseal {
namespace {

// By its bits, since it may be a NaN.
bool HaveSameWorstElement(const Errors& one, const Errors& other) {
  return one.element_index == other.element_index &&
         std::bit_cast<uint64_t>(one.value) == std::bit_cast<uint64_t>(other.value);
}

}  // namespace

std::string DescribeRecurrence(Judge& judge, const Side& side, const std::vector<Errors>& errors) {
  constexpr int kRepeats = 3;

  const PlayedTurn& wrong = side.played.back();
  const Profile& profile = judge.problem().profiles[wrong.turn.profile];
  int failures = 0;
  bool same_values = true;

  for (int i = 0; i < kRepeats; ++i) {
    const absl::StatusOr<TurnResult> result = PlayTurn(
        judge.device(), judge.loaded_case(), *side.runner, judge.old_as_reference(), wrong.turn);
    if (!result.ok() || result->fault || result->reference_fault) return "";

    const auto finding = Assess(judge.problem(), judge.shape(), profile, result->check.errors);
    if (!finding.ok()) return "";

    if (!finding->passes()) ++failures;
    same_values &= std::ranges::equal(errors, result->check.errors, HaveSameWorstElement);
  }

  if (failures == kRepeats && same_values) {
    return absl::StrCat("The same inputs gave the same wrong value ", kRepeats,
                        " more times. That points to a bug rather than a race, though a race "
                        "between warps can be as steady: --sanitize finds those.");
  }
  return absl::StrCat("On the same inputs, ", failures, " of ", kRepeats,
                      " more launches were wrong, and the results differed. Look for a race, for "
                      "atomics whose order matters, or for state that a launch leaves behind.");
}

}  // namespace kernseal
