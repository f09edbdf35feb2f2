#include "evaluator/judge/judge.h"

#include <algorithm>

#include "base/crypto.h"
#include "evaluator/judge/feedback.h"
#include "evaluator/judge/timing.h"
#include "proto/values.h"

namespace kernseal {
namespace {

using Side = Referee::Side;

constexpr int kRepeatsForEachCase = 2;
// Such a problem has only one profile.
constexpr size_t kTurnsWithoutAPack = 4;

class Proceedings {
 public:
  Proceedings(Device& device, const Trial& trial, const Control& control, v1::Verdict& verdict)
      : trial_(trial),
        control_(control),
        verdict_(verdict),
        referee_(device, trial, control, verdict) {
    suspects_.push_back(&referee_.submission());
    if (trial.opponent && !trial.opponent->trusted) suspects_.push_back(&referee_.opponent());
  }

  absl::Status Conclude(const Going& going) {
    RETURN_IF_ERROR(going.status());
    if (const auto& runner = referee_.opponent().runner)
      verdict_.mutable_baseline()->set_library(runner->Library());
    const bool old_failed = trial_.opponent && verdict_.failure().side() == trial_.opponent->name;
    if (const auto& runner = (old_failed ? referee_.opponent() : referee_.submission()).runner;
        runner && !runner->Output().empty()) {
      verdict_.mutable_feedback()->set_output(runner->Output());
    }
    if (*going) verdict_.set_outcome(estimates_.empty() ? v1::CHECKED : v1::SCORED);
    if (*going && !estimates_.empty()) {
      const stats::Estimate score = stats::GeometricMean(estimates_);
      SetSpeedup(score, *verdict_.mutable_speedup());
      verdict_.set_comparison(ComparisonOf(verdict_.speedup()));
    }
    return absl::OkStatus();
  }

  Going RunAll() {
    for (size_t i = 0; i < trial_.cases.size(); ++i) {
      const Case& shape = trial_.cases[i].shape;
      const bool timed = trial_.timed && shape.scored;
      control_.progress(absl::StrCat(timed ? "timing " : "checking ", shape.name));
      GO_ON(timed ? Time(i)
                  : Check(i, trial_.problem->judged_by_old ? kTurnsWithoutAPack
                                                           : trial_.problem->profiles.size()));
    }
    // A cheat that counts its launches must meet about as many here as it would in a timed run.
    if (const auto missing = trial_.min_launches - std::ssize(referee_.submission().played);
        missing > 0)
      GO_ON(Check(Cheapest(), missing));
    for (Side* side : suspects_) {
      if (trial_.problem->rule.repeatable) GO_ON(Repeat(*side));
    }
    return true;
  }

  Going RunOne(const Turn& turn) {
    GO_ON(referee_.Enter(0, {&referee_.submission()}));
    return referee_.Play(referee_.submission(), turn);
  }

 private:
  size_t Cheapest() const {
    const auto cost = [](const PreparedCase& prepared) {
      return prepared.shape.bytes + prepared.shape.flops;
    };
    return std::ranges::min_element(trial_.cases, {}, cost) - trial_.cases.begin();
  }

  Going Check(size_t index, size_t turns) {
    GO_ON(referee_.Enter(index, suspects_));
    for (size_t turn = 0; turn < turns; ++turn) {
      for (Side* side : suspects_)
        GO_ON(referee_.Play(*side, {.profile = turn % trial_.problem->profiles.size()}));
    }
    return true;
  }

  Going Time(size_t index) {
    GO_ON(referee_.Enter(index, {&referee_.submission(), &referee_.opponent()}));
    GO_ON(TimeCase(referee_, estimates_.emplace_back()));
    if (!trial_.step_times) return true;
    GO_ON(referee_.Play(referee_.submission(), {.step_by_step = true}));
    ReportSteps(trial_.submission.build, index, referee_.shape().name,
                referee_.submission().played.back().step_us, *verdict_.mutable_feedback());
    return true;
  }

  // In a new runner, which cannot remember the first answer.
  Going Repeat(Side& side) {
    control_.progress("checking repeatability");
    Random random(DeriveKey(trial_.seed, "repeats of " + side.entrant->name));
    const std::vector<Referee::Played> history = side.played;
    side.runner.reset();
    for (size_t i = 0; i < trial_.cases.size(); ++i) {
      std::vector<Referee::Played> turns;
      std::ranges::copy_if(history, std::back_inserter(turns),
                           [&](const auto& played) { return played.case_index == i; });
      GO_ON(referee_.Enter(i, {&side}));
      for (int repeat = 0; repeat < kRepeatsForEachCase; ++repeat) {
        const Referee::Played& first = turns[random.Below(turns.size())];
        GO_ON(referee_.Play(side, {.key = first.turn.key, .profile = first.turn.profile}));
        if (side.played.back().fingerprint == first.fingerprint) continue;
        Finding finding{.message =
                            "the same inputs gave other bits than before, and this problem demands "
                            "repeatability"};
        finding.evidence.set_check("repeat");
        return referee_.RejectLastTurn(side, finding);
      }
    }
    return true;
  }

  const Trial& trial_;
  const Control& control_;
  v1::Verdict& verdict_;
  Referee referee_;
  // The sides whose small cases need checking too.
  std::vector<Side*> suspects_;
  std::vector<stats::Estimate> estimates_;
};

}  // namespace

absl::Status Judge(Device& device, const Trial& trial, const Control& control,
                   v1::Verdict& verdict) {
  if (trial.cases.empty()) return Internal("a trial has no cases");
  Proceedings proceedings(device, trial, control, verdict);
  return proceedings.Conclude(proceedings.RunAll());
}

absl::Status JudgeOneTurn(Device& device, const Trial& trial, const Turn& turn,
                          v1::Verdict& verdict) {
  const Control control;
  Proceedings proceedings(device, trial, control, verdict);
  return proceedings.Conclude(proceedings.RunOne(turn));
}

}  // namespace kernseal
