#include "evaluator/judge/untimed_checks.h"

#include <algorithm>

#include "base/crypto.h"
#include "evaluator/judge/protocol.h"
#include "evaluator/judge/stress_launches.h"

namespace kernseal {
namespace {

constexpr size_t kRepeatsForEachCase = 2;
// Such a problem has only one profile.
constexpr size_t kTurnsWithoutAPack = 4;

size_t TurnsToCheckACase(const Problem& problem) {
  return problem.judged_by_old ? kTurnsWithoutAPack : problem.profiles.size();
}

// Goes through the profiles in order, as often as it takes.
absl::StatusOr<Flow> PlayUntimedTurns(Judge& judge, size_t case_index, size_t turns) {
  const std::vector<Side*> sides = judge.untrusted_sides();
  RETURN_IF_STOPPED(judge.LoadCase(case_index, sides));

  for (size_t turn = 0; turn < turns; ++turn) {
    const size_t profile = turn % judge.problem().profiles.size();
    for (Side* side : sides) RETURN_IF_STOPPED(PlayJudgedTurn(judge, *side, {.profile = profile}));
  }
  return Flow::kContinue;
}

size_t CheapestCase(const std::vector<CompiledCase>& cases) {
  const auto cost = [](const CompiledCase& each) {
    return std::pair(each.shape.uncalibrated, each.shape.bytes + each.shape.flops);
  };
  return std::ranges::min_element(cases, {}, cost) - cases.begin();
}

absl::StatusOr<Flow> RepeatTurn(Judge& judge, Side& side, const PlayedTurn& first) {
  const Turn same_inputs{
      .key = first.turn.key, .profile = first.turn.profile, .stress = first.turn.stress};
  RETURN_IF_STOPPED(PlayJudgedTurn(judge, side, same_inputs));
  if (side.played.back().fingerprint == first.fingerprint) return Flow::kContinue;

  Finding finding;
  finding.message =
      "the same inputs gave other bits than before, and this problem demands repeatability";
  finding.evidence.set_check("repeat");
  return judge.RejectLastTurn(side, finding);
}

absl::StatusOr<Flow> RepeatSomeTurns(Judge& judge, Side& side) {
  judge.ReportProgress("checking repeatability");
  Random random(DeriveKey(judge.compiled().seed, "repeats of " + side.code->name));

  std::vector<std::vector<PlayedTurn>> turns_of_case(judge.case_count());
  for (const PlayedTurn& played : side.played) turns_of_case[played.case_index].push_back(played);

  side.runner.reset();
  for (size_t i = 0; i < judge.case_count(); ++i) {
    RETURN_IF_STOPPED(judge.LoadCase(i, {&side}));

    const std::vector<PlayedTurn>& turns = turns_of_case[i];
    for (size_t repeat = 0; repeat < kRepeatsForEachCase; ++repeat) {
      RETURN_IF_STOPPED(RepeatTurn(judge, side, turns[random.Below(turns.size())]));
    }
  }
  return Flow::kContinue;
}

}  // namespace

absl::StatusOr<Flow> CheckCase(Judge& judge, size_t case_index) {
  judge.ReportProgress("checking " + judge.compiled().cases[case_index].shape.name);

  const bool has_limits = !judge.compiled().cases[case_index].shape.uncalibrated;
  const size_t turns = has_limits ? TurnsToCheckACase(judge.problem()) : 0;
  RETURN_IF_STOPPED(PlayUntimedTurns(judge, case_index, turns));
  return StressCase(judge);
}

absl::StatusOr<Flow> MakeUpLaunches(Judge& judge) {
  const auto missing = judge.compiled().min_launches - std::ssize(judge.submission().played);
  if (missing <= 0) return Flow::kContinue;

  return PlayUntimedTurns(judge, CheapestCase(judge.compiled().cases), missing);
}

absl::StatusOr<Flow> CheckRepeatability(Judge& judge) {
  if (!judge.problem().rule.repeatable) return Flow::kContinue;

  for (Side* side : judge.untrusted_sides()) RETURN_IF_STOPPED(RepeatSomeTurns(judge, *side));
  return Flow::kContinue;
}

size_t UntimedTurnsForEachCase(const Problem& problem) {
  return TurnsToCheckACase(problem) + (problem.rule.repeatable ? kRepeatsForEachCase : 0);
}

}  // namespace kernseal
