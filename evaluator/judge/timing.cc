#include "evaluator/judge/timing.h"

#include <algorithm>
#include <numeric>

#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "absl/time/clock.h"
#include "base/crypto.h"
#include "evaluator/judge/witness.h"
#include "proto/values.h"

namespace kernseal {
namespace {

using Side = Referee::Side;

constexpr size_t kFirstStagePairs = 20;
constexpr size_t kPairsOfASlowSide = 8;
constexpr double kSeveralTimes = 4;
// The second stage aims at this sampling half-width, or at the floor between runners where that is
// wider.
constexpr double kTargetHalfWidth = 0.0045;
// Two versions of a kernel differ by little, and no agent's loop waits for their comparison.
constexpr double kComparisonHalfWidth = 0.003;
constexpr double kSecondStageUs = 2e6;
constexpr absl::Duration kSecondStageOracleTime = absl::Milliseconds(750);
constexpr int kEmptyTurnsAtStart = 5;
constexpr uint64_t kPairsForEachFullCheck = 12;
constexpr int kAttempts = 3;
constexpr absl::Duration kPauseAfterNoise = absl::Milliseconds(250);
constexpr absl::Duration kWarmUpLoad = absl::Milliseconds(500);
constexpr absl::Duration kTurnLoad = absl::Milliseconds(5);

// A power cap is how a GPU runs under load. These mean that it is unwell.
bool IsThrottled(const v1::Telemetry& telemetry) {
  return std::ranges::any_of(telemetry.throttle_reasons(), [](const std::string& reason) {
    return reason.starts_with("hardware") || reason == "software_thermal" ||
           reason == "power_brake";
  });
}

// One attempt at a case. It goes in rounds, each with one ABBA or BAAB block for every profile.
class Series {
 public:
  Series(Referee& referee, int attempt)
      : referee_(referee),
        problem_(*referee.trial().problem),
        random_(DeriveKey(referee.trial().seed,
                          absl::StrCat("order ", attempt, " in ", referee.shape().name))),
        round_(2 * problem_.profiles.size()),
        sure_full_check_(random_.Below(round_)) {}

  Going Play() {
    referee_.device().Quiesce();
    for (int i = 0; i < kEmptyTurnsAtStart; ++i) GO_ON(PlayEmptyTurn());
    while (profiles_.size() < kFirstStagePairs && !FarSlower()) GO_ON(PlayRound());
    first_stage_ = profiles_.size();
    for (const size_t wanted = PairsWanted(); profiles_.size() < wanted;) GO_ON(PlayRound());
    if (referee_.trial().thorough) first_stage_ = profiles_.size();
    for (const size_t pair :
         stats::DisturbedPairs(Paired(Apparent(0), Apparent(1)), SideOf(0).entrant->trusted)) {
      GO_ON(PlayPair(pair, random_.Below(2) == 0));
      ++replaced_;
    }
    telemetry_ = referee_.device().ReadTelemetry();
    return true;
  }

  // Only what trusted code saw counts, or a kernel could have a bad result thrown out.
  std::string Noise() const {
    if (witness().disturbed()) return "another process is using the GPU";
    if (referee_.opponent().entrant->trusted && witness().Contradicts(turns_[0]))
      return "the two clocks disagree about the baseline: " + Readings(0);
    if (!IsThrottled(telemetry_)) return "";
    // Heat that the submission made goes when it stops.
    absl::SleepFor(kPauseAfterNoise);
    const v1::Telemetry idle = referee_.device().ReadTelemetry();
    return IsThrottled(idle)
               ? "the GPU is throttled: " + absl::StrJoin(idle.throttle_reasons(), ", ")
               : "";
  }

  // What is wrong with the time that a side claims, if anything.
  std::string Doubt(int side) const {
    if (witness().Contradicts(turns_[side])) return Readings(side);
    const double floor = PhysicalFloor(referee_.device().info().capabilities, referee_.shape());
    const double charged = stats::Mean(Charges(side));
    // Without a pack, or with nominal counts, nobody has said how many of the bytes a kernel needs.
    if (charged >= floor || problem_.judged_by_old || problem_.nominal_counts) return "";
    return absl::StrFormat("%.1f us is under the %.1f us that this GPU needs for the case", charged,
                           floor);
  }

  stats::Estimate Report(v1::Timing& timing) const {
    const Witness clock = witness();
    for (const int side : {0, 1}) {
      v1::SideTiming& times = side == 0 ? *timing.mutable_baseline() : *timing.mutable_submission();
      const std::vector<double> charges = Charges(side);
      times.mutable_samples_us()->Assign(charges.begin(), charges.end());
      times.set_mean_us(stats::Mean(charges));
      for (const Clocks& turn : turns_[side])
        times.add_witness_us(static_cast<float>(clock.Reading(turn)));
    }
    const stats::Estimate estimate = stats::EstimateSpeedup(Pairs(), first_stage_);
    SetSpeedup(estimate, *timing.mutable_speedup());
    timing.set_comparison(ComparisonOf(timing.speedup()));
    timing.set_replaced_pairs(replaced_);
    timing.set_hand_over_us(clock.hand_over());
    for (const std::vector<Clocks>* turns : {&empty_turns_, &loaded_turns_}) {
      for (const Clocks& turn : *turns)
        timing.add_hand_over_samples_us(static_cast<float>(turn.witness_us - turn.runner_us));
    }
    timing.set_forgery_bound_us(clock.ForgeryBound(timing.submission().mean_us()));
    *timing.mutable_telemetry() = telemetry_;
    v1::SpeedOfLight& light = *timing.mutable_speed_of_light();
    light = SpeedOfLight(referee_.device().info().capabilities, problem_, referee_.shape(),
                         std::ranges::min(empty_turns_, {}, &Clocks::runner_us).runner_us);
    light.set_share(light.time_us() / timing.submission().mean_us());
    light.set_best_speedup(timing.baseline().mean_us() / light.time_us());
    return estimate;
  }

  Side& SideOf(int side) const { return side == 0 ? referee_.opponent() : referee_.submission(); }

 private:
  Witness witness() const { return {empty_turns_, loaded_turns_}; }

  std::string Readings(int side) const {
    std::vector<double> claimed;
    std::vector<double> witnessed;
    const Witness clock = witness();
    for (const Clocks& turn : turns_[side]) {
      claimed.push_back(turn.runner_us);
      witnessed.push_back(clock.Reading(turn));
    }
    return absl::StrFormat(
        "the runner's stamps read %.1f us on average, and the witness clock %.1f us",
        stats::Mean(claimed), stats::Mean(witnessed));
  }

  // Trusted code forges nothing, and a surcharge on it would only flatter the other side.
  std::vector<double> Charges(int side) const {
    constexpr double kShortestUs = 0.001;
    const double surcharge = SideOf(side).entrant->trusted ? 0 : witness().Surcharge(turns_[side]);
    std::vector<double> charges;
    for (const Clocks& turn : turns_[side])
      charges.push_back(std::max(turn.runner_us + surcharge, kShortestUs));
    return charges;
  }

  std::vector<stats::Pair> Paired(const std::vector<double>& opponent,
                                  const std::vector<double>& submission) const {
    std::vector<stats::Pair> pairs;
    for (size_t i = 0; i < profiles_.size(); ++i)
      pairs.push_back({opponent[i], submission[i], profiles_[i]});
    return pairs;
  }

  std::vector<stats::Pair> Pairs() const { return Paired(Charges(0), Charges(1)); }

  std::vector<double> Apparent(int side) const {
    const Witness clock = witness();
    std::vector<double> times;
    for (const Clocks& turn : turns_[side]) times.push_back(clock.Apparent(turn));
    return times;
  }

  // Only if every turn so far was: slow first launches must not shorten a fast kernel's test.
  bool FarSlower() const {
    const auto slower = [](const stats::Pair& pair) {
      return pair.submission > kSeveralTimes * pair.baseline;
    };
    return profiles_.size() >= kPairsOfASlowSide && std::ranges::all_of(Pairs(), slower);
  }

  size_t PairsWanted() const {
    const size_t most = static_cast<size_t>(problem_.max_pairs) / round_ * round_;
    if (referee_.trial().thorough) return most;
    if (FarSlower()) return 0;
    const std::vector<stats::Pair> pairs = Pairs();
    double spent = 0;
    for (const stats::Pair& pair : pairs) spent += pair.baseline + pair.submission;
    const double aim = SideOf(0).entrant->trusted ? kTargetHalfWidth : kComparisonHalfWidth;
    const double target = std::max(aim, stats::EstimateSpeedup(pairs, pairs.size()).floor);
    const double more =
        std::min(kSecondStageUs / spent, absl::FDivDuration(kSecondStageOracleTime, oracle_time_));
    const double affordable = static_cast<double>(pairs.size()) * (1 + more);
    return static_cast<size_t>(
        std::min({stats::PairsNeeded(pairs, target), affordable, static_cast<double>(most)}));
  }

  Going PlayEmptyTurn() {
    ASSIGN_OR_RETURN(empty_turns_.emplace_back(), referee_.device().PlayEmptyTurn({}));
    return true;
  }

  Going PlayRound() {
    std::vector<size_t> order(problem_.profiles.size());
    std::iota(order.begin(), order.end(), 0);
    for (size_t i = order.size(); i > 1; --i) std::swap(order[i - 1], order[random_.Below(i)]);
    for (const size_t profile : order) {
      const bool submission_first = random_.Below(2) == 0;
      for (const bool first : {submission_first, !submission_first}) {
        profiles_.push_back(profile);
        for (std::vector<Clocks>& turns : turns_) turns.emplace_back();
        GO_ON(PlayPair(profiles_.size() - 1, first));
      }
      // A load pulls the clocks down, and that lengthens the hand-over.
      if (!problem_.sustained) continue;
      ASSIGN_OR_RETURN(loaded_turns_.emplace_back(), referee_.device().PlayEmptyTurn(kTurnLoad));
    }
    if (problem_.sustained) return true;
    GO_ON(PlayEmptyTurn());
    return PlayEmptyTurn();
  }

  Going PlayPair(size_t pair, bool submission_first) {
    Turn turn{.profile = profiles_[pair],
              .full_check = random_.Below(kPairsForEachFullCheck) == 0 ||
                            pair == sure_full_check_ || referee_.trial().thorough};
    for (const int side : {submission_first ? 1 : 0, submission_first ? 0 : 1}) {
      if (problem_.sustained) turn.load = std::exchange(warm_, true) ? kTurnLoad : kWarmUpLoad;
      GO_ON(referee_.Play(SideOf(side), turn));
      turns_[side][pair] = SideOf(side).played.back().clocks;
      oracle_time_ += SideOf(side).played.back().oracle_time;
    }
    return true;
  }

  Referee& referee_;
  const Problem& problem_;
  Random random_;
  const size_t round_;
  const size_t sure_full_check_;
  // For each pair: its profile, the opponent's turn and the submission's.
  std::vector<size_t> profiles_;
  std::array<std::vector<Clocks>, 2> turns_;
  std::vector<Clocks> empty_turns_;
  std::vector<Clocks> loaded_turns_;
  absl::Duration oracle_time_;
  size_t first_stage_ = 0;
  int replaced_ = 0;
  bool warm_ = false;
  v1::Telemetry telemetry_;
};

}  // namespace

void SetSpeedup(const stats::Estimate& estimate, v1::Interval& interval) {
  interval.set_value(estimate.speedup);
  interval.set_low(estimate.low());
  interval.set_high(estimate.high());
}

Going TimeCase(Referee& referee, stats::Estimate& estimate) {
  std::array<bool, 2> doubted = {};
  for (int attempt = 0, noisy = 0;; ++attempt) {
    Series series(referee, attempt);
    GO_ON(series.Play());
    if (const std::string noise = series.Noise(); !noise.empty()) {
      if (++noisy == kAttempts)
        return referee.Stop(nullptr, v1::INCONCLUSIVE,
                            absl::StrCat(noise, ", on ", kAttempts, " attempts"));
      absl::SleepFor(kPauseAfterNoise);
      continue;
    }
    bool again = false;
    for (const int side : {0, 1}) {
      const std::string doubt = series.Doubt(side);
      if (doubt.empty()) continue;
      if (std::exchange(doubted[side], true))
        return referee.Stop(&series.SideOf(side), v1::TIMING_VIOLATION,
                            doubt + ", and likewise in an earlier runner");
      GO_ON(referee.Renew(series.SideOf(side)));
      again = true;
    }
    if (again) continue;
    estimate = series.Report(*referee.result().mutable_timing());
    return true;
  }
}

}  // namespace kernseal
