#include "evaluator/judge/stress_launches.h"

#include <algorithm>
#include <cmath>

#include "evaluator/judge/protocol.h"

namespace kernseal {
namespace {

// So that an evaluation with few cases still meets every kind of change.
constexpr double kLeastInAnEvaluation = kKindsOfChange;
constexpr size_t kTimesMoreWhenThorough = 20;

// Under emulation, a larger case than this gets fewer in proportion.
constexpr double kEmulatedBytes = 1 << 19;
constexpr double kEmulatedFlops = 1 << 21;

size_t UsualLaunchesFor(Judge& judge) {
  // An uncalibrated case is there for its shape, and is large.
  const Case& shape = judge.shape();
  if (shape.uncalibrated) return 1;

  auto wanted = static_cast<double>(judge.problem().stress_launches);
  if (judge.device().info().target.emulated()) {
    wanted /= std::max({1.0, shape.bytes / kEmulatedBytes, shape.flops / kEmulatedFlops});
  }

  const auto is_calibrated = [](const CompiledCase& each) { return !each.shape.uncalibrated; };
  const auto cases = std::ranges::count_if(judge.compiled().cases, is_calibrated);
  const double least = kLeastInAnEvaluation / static_cast<double>(cases);
  return static_cast<size_t>(std::ceil(std::max(wanted, least)));
}

absl::StatusOr<Flow> StressSide(Judge& judge, Side& side, const Turn& turn) {
  const size_t earlier_misses = judge.misses().size();
  RETURN_IF_STOPPED(PlayJudgedTurn(judge, side, turn));
  if (judge.misses().size() == earlier_misses) return Flow::kContinue;

  Turn another = judge.stress_deck().OfKind(*turn.stress);
  another.load = turn.load;
  another.end_stamp = turn.end_stamp;
  return PlayJudgedTurn(judge, side, another);
}

}  // namespace

size_t StressLaunchesFor(Judge& judge) {
  if (!judge.compiled().stresses) return 0;

  const bool is_thorough = judge.compiled().effort == v1::EFFORT_THOROUGH;
  return UsualLaunchesFor(judge) * (is_thorough ? kTimesMoreWhenThorough : 1);
}

absl::StatusOr<Flow> PlayStressLaunch(Judge& judge, const Turn& turn) {
  for (Side* side : judge.untrusted_sides()) RETURN_IF_STOPPED(StressSide(judge, *side, turn));
  return Flow::kContinue;
}

absl::StatusOr<Flow> StressCase(Judge& judge) {
  std::vector<Turn> turns;
  if (judge.shape().uncalibrated) turns.push_back(judge.stress_deck().OfKind(Stress::kShape));
  for (size_t left = StressLaunchesFor(judge); left > 0; --left)
    turns.push_back(judge.stress_deck().Deal());

  for (const Turn& turn : turns) RETURN_IF_STOPPED(PlayStressLaunch(judge, turn));
  return Flow::kContinue;
}

}  // namespace kernseal
