#include "evaluator/judge/timing.h"

#include <algorithm>
#include <set>
#include <span>

#include "absl/strings/str_format.h"
#include "absl/time/clock.h"
#include "evaluator/judge/feedback.h"
#include "evaluator/judge/protocol.h"
#include "evaluator/judge/series_player.h"
#include "evaluator/judge/speed_of_light.h"
#include "evaluator/judge/witness.h"

namespace kernseal {
namespace {

constexpr int kNoisyAttempts = 3;

// The attempts at one case. Noise is the machine's, and ends in no judgement. A doubt is a side's,
// but could be its runner's alone, so only one that recurs in a new runner convicts.
class Attempts {
 public:
  explicit Attempts(Judge& judge) : judge_(judge) {}

  // Unless it stops, `series` is one that can be believed.
  absl::StatusOr<Flow> PlayUntilSound(Series& series) {
    for (int attempt = 0;; ++attempt) {
      series = {};
      RETURN_IF_STOPPED(PlaySeries(judge_, attempt, series));

      if (HasNewOverwrites()) {
        for (Side* side : judge_.untrusted_sides()) RETURN_IF_STOPPED(judge_.ChargeUploads(*side));
        continue;
      }

      const std::string noise = FindNoise(series);
      if (!noise.empty()) {
        RETURN_IF_STOPPED(WaitOutNoise(noise));
        continue;
      }

      const double floor_us =
          PhysicalFloor(judge_.device().info().capabilities, judge_.problem(), judge_.shape());
      const std::string of_opponent = FindDoubt(series, series.opponent, floor_us);
      const std::string of_submission = FindDoubt(series, series.submission, floor_us);
      if (of_opponent.empty() && of_submission.empty()) return Flow::kContinue;

      RETURN_IF_STOPPED(RetryOrConvict(judge_.opponent(), of_opponent));
      RETURN_IF_STOPPED(RetryOrConvict(judge_.submission(), of_submission));
    }
  }

 private:
  bool HasNewOverwrites() {
    return std::ranges::any_of(judge_.untrusted_sides(), [](const Side* side) {
      return side->overwritten_uploads != side->charged_uploads;
    });
  }

  Flow WaitOutNoise(const std::string& noise) {
    ++noisy_attempts_;
    if (noisy_attempts_ == kNoisyAttempts) {
      const std::string message = absl::StrCat(noise, ", on ", kNoisyAttempts, " attempts");
      return judge_.GiveUp(MakeFault(v1::INCONCLUSIVE, message));
    }

    absl::SleepFor(kPauseAfterNoise);
    return Flow::kContinue;
  }

  absl::StatusOr<Flow> RetryOrConvict(Side& side, const std::string& doubt) {
    if (doubt.empty()) return Flow::kContinue;

    const bool is_first_doubt = doubted_.insert(&side).second;
    if (is_first_doubt) return judge_.ReplaceRunner(side);

    const std::string message = doubt + ", and likewise in an earlier runner";
    return judge_.RejectSide(side, MakeFault(v1::TIMING_VIOLATION, message));
  }

  Judge& judge_;
  int noisy_attempts_ = 0;
  std::set<const Side*> doubted_;
};

// Over the side's last turns, which are of this case.
double MeanPrepareTime(const Side& side, const Series& series, double hand_over_us) {
  std::vector<Clocks> preparations;
  for (const PlayedTurn& played : std::span(side.played).last(series.pairs())) {
    preparations.push_back(played.prepare_clocks);
  }
  return MeanOfUnflushed(preparations, hand_over_us);
}

void ReportTiming(Judge& judge, const Series& series) {
  v1::Timing& timing = *judge.case_result().mutable_timing();
  timing = TimingOf(series);
  timing.set_prepare_us(MeanPrepareTime(judge.submission(), series, timing.hand_over_us()));

  const Capabilities& capabilities = judge.device().info().capabilities;
  const Clocks shortest_empty = std::ranges::min(series.empty_turns, {}, &Clocks::runner_us);
  v1::SpeedOfLight& light = *timing.mutable_speed_of_light();
  light = SpeedOfLight(capabilities, judge.problem(), judge.shape(), shortest_empty.runner_us);
  light.set_share(light.time_us() / timing.submission().mean_us());
  light.set_best_speedup(timing.baseline().mean_us() / light.time_us());
}

absl::StatusOr<Flow> CheckStressSlowdown(Judge& judge, const Series& series) {
  if (!IsTooSlowUnderStress(series, series.submission)) return Flow::kContinue;

  const double slowdown = judge.case_result().timing().stress_slowdown();
  const double most = judge.problem().max_stress_slowdown;
  const std::string message = absl::StrFormat(
      "launches on unusual inputs took %.3g times as long as the others, and this problem allows "
      "%g. A path that is fast only on tame inputs does not count",
      slowdown, most);
  return judge.RejectSide(judge.submission(), MakeFault(v1::TIMING_VIOLATION, message));
}

// One more turn, which is checked like any other but is not scored.
absl::StatusOr<Flow> TimeEachStep(Judge& judge, Side& side, size_t case_index) {
  RETURN_IF_STOPPED(PlayJudgedTurn(judge, side, {.step_by_step = true}));

  const std::vector<double>& step_us = side.played.back().step_us;
  const auto charges =
      static_cast<ptrdiff_t>(std::min(side.charged_uploads.size(), step_us.size()));
  const std::vector<double> of_own_steps(step_us.begin() + charges, step_us.end());

  v1::Feedback& feedback = judge.feedback();
  const bool is_old = &side == &judge.opponent();
  ReportSteps(side.code->build, case_index, judge.shape().name, of_own_steps,
              is_old ? *feedback.mutable_old_step_times() : *feedback.mutable_step_times());
  return Flow::kContinue;
}

}  // namespace

absl::StatusOr<Flow> TimeCase(Judge& judge, size_t case_index) {
  judge.ReportProgress("timing " + judge.compiled().cases[case_index].shape.name);
  RETURN_IF_STOPPED(judge.LoadCase(case_index, {&judge.submission(), &judge.opponent()}));

  Series series;
  RETURN_IF_STOPPED(Attempts(judge).PlayUntilSound(series));
  ReportTiming(judge, series);
  RETURN_IF_STOPPED(CheckStressSlowdown(judge, series));
  judge.AddSpeedup(SpeedupOf(series));

  if (!judge.compiled().step_times) return Flow::kContinue;
  for (Side* side : judge.untrusted_sides())
    RETURN_IF_STOPPED(TimeEachStep(judge, *side, case_index));
  return Flow::kContinue;
}

}  // namespace kernseal
