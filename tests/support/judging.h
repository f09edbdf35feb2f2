// The fixture for tests of the judge, on a scripted device.
#pragma once

#include "tests/support/rig.h"
#include "tests/support/scripted_device.h"
#include "tests/support/small_pack.h"

namespace kernseal {

// A timed evaluation of SmallPack, which has two profiles, the untimed case "small" and the scored
// case "large". Both sides take 100 us and are right, until a test says otherwise.
class Judging : public testing::Test {
 protected:
  using Call = ScriptedDevice::Call;
  using Script = std::function<absl::StatusOr<TurnResult>(const Call&)>;

  static constexpr double kHandOver = ScriptedDevice::kHandOver;

  Judging() {
    compiled_ = {
        .problem = &problem_,
        .seed = "seed",
        .submission = ScriptedDevice::SideNamed("submission", false, 2),
        .opponent = ScriptedDevice::SideNamed("baseline", true, 2),
        .timed = true,
        .turn_limit = absl::Seconds(1),
        .total_limit = absl::Seconds(30),
    };
    for (const Case& shape : problem_.cases) compiled_.cases.push_back({shape});
  }

  static TurnResult Took(double us, double claimed = 0) {
    return ScriptedDevice::Took(us, claimed);
  }

  // An empty turn whose hand-over is this much longer than usual.
  static Clocks EmptyTurn(double extra_us = 0) { return {2, 2 + kHandOver + extra_us}; }

  static const v1::Timing& TimingOf(const v1::Verdict& verdict) {
    return verdict.cases(1).timing();
  }
  static int PairsOf(const v1::Verdict& verdict) {
    return TimingOf(verdict).submission().samples_us_size();
  }

  // Scripts the submission's turns. The opponent takes 100 us.
  void Submit(const Script& script) {
    device_.script = [script](const Call& call) {
      return call.side == "submission" ? script(call) : Took(100);
    };
  }

  // Makes the evaluation a comparison.
  void CompareWithOld() { compiled_.opponent = ScriptedDevice::SideNamed("old", false, 2); }

  absl::StatusOr<v1::Verdict> TryJudge(const Control& control = {}) {
    return device_.Judge(compiled_, control);
  }
  v1::Verdict Verdict() { return Must(TryJudge()); }

  Problem problem_ = Must(ParseProblem("twice", SmallPack()));
  ScriptedDevice device_;
  CompiledEvaluation compiled_;
};

}  // namespace kernseal
