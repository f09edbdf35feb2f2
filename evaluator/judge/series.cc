#include "evaluator/judge/series.h"

#include <algorithm>
#include <iterator>

#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "evaluator/judge/verdict.h"
#include "evaluator/judge/witness.h"
#include "proto/values.h"

namespace kernseal {
namespace {

// A submission that is this many times slower on every one of so many pairs needs no more.
constexpr double kFarSlower = 4;
constexpr size_t kPairsOfASlowSide = 8;

// The second stage aims at this sampling half-width, or at the floor between runners where that is
// wider.
constexpr double kTargetHalfWidth = 0.0045;
// Two versions of a kernel differ by little, and no agent's loop waits for their comparison.
constexpr double kComparisonHalfWidth = 0.003;

// What the second stage may spend in the kernels, and in the pack's Python.
constexpr double kSecondStageUs = 2e6;
constexpr absl::Duration kSecondStagePythonTime = absl::Milliseconds(750);

// A forged turn can read 0, which no ratio can take.
constexpr double kShortestUs = 0.001;

WitnessCalibration WitnessOf(const Series& series) {
  if (!series.opponent.trusted) return {series.empty_turns, series.loaded_turns};
  return {series.empty_turns, series.loaded_turns, series.opponent.turns};
}

// What each of a side's turns counts as.
std::vector<double> Charges(const Series& series, const SideTurns& side) {
  // Trusted code forges nothing, and a surcharge on it would only flatter the other side.
  std::vector<double> surcharges(side.turns.size());
  if (!side.trusted) surcharges = WitnessOf(series).Surcharges(side.turns);

  std::vector<double> charges;
  charges.reserve(side.turns.size());
  for (size_t i = 0; i < side.turns.size(); ++i) {
    charges.push_back(std::max(side.turns[i].runner_us + surcharges[i], kShortestUs));
  }
  return charges;
}

std::vector<stats::Pair> ChargedPairs(const Series& series) {
  const std::vector<double> opponent = Charges(series, series.opponent);
  const std::vector<double> submission = Charges(series, series.submission);

  std::vector<stats::Pair> pairs;
  pairs.reserve(series.pairs());
  for (size_t i = 0; i < series.pairs(); ++i) {
    pairs.push_back({opponent[i], submission[i], series.profiles[i]});
  }
  return pairs;
}

std::vector<stats::Pair> ApparentPairs(const Series& series) {
  const WitnessCalibration witness = WitnessOf(series);

  std::vector<stats::Pair> pairs;
  for (size_t i = 0; i < series.pairs(); ++i) {
    const double opponent = witness.Apparent(series.opponent.turns[i]);
    const double submission = witness.Apparent(series.submission.turns[i]);
    pairs.push_back({opponent, submission, series.profiles[i]});
  }
  return pairs;
}

// The second slowest counts, since the machine may have held up one.
double StressSlowdown(const Series& series, const SideTurns& side) {
  const WitnessCalibration witness = WitnessOf(series);
  const auto times_of = [&](const std::vector<Clocks>& turns) {
    std::vector<double> times;
    times.reserve(turns.size());
    for (const Clocks& turn : turns) times.push_back(std::max(witness.Reading(turn), kShortestUs));
    return times;
  };

  std::vector<double> stressed = times_of(side.stress_turns);
  if (stressed.size() < 2) return 0;

  std::ranges::sort(stressed, std::greater());
  return stressed[1] / stats::Mean(times_of(side.turns));
}

bool HasHeldUpTurn(const WitnessCalibration& witness, const std::vector<Clocks>& turns) {
  return std::ranges::any_of(turns, [&](const Clocks& turn) { return witness.IsHeldUp(turn); });
}

bool PaysForHeldUpTurns(const Series& series, const SideTurns& side) {
  if (side.trusted) return false;

  const WitnessCalibration witness = WitnessOf(series);
  const bool pays_in_time = HasHeldUpTurn(witness, side.turns) && witness.Surcharge(side.turns) > 0;
  const bool fails_the_cap =
      HasHeldUpTurn(witness, side.stress_turns) && IsTooSlowUnderStress(series, side);
  return pays_in_time || fails_the_cap;
}

bool MachineHoldsTurnsUp(const Series& series) {
  const WitnessCalibration witness = WitnessOf(series);
  if (series.opponent.trusted && HasHeldUpTurn(witness, series.opponent.turns)) return true;

  return HasHeldUpTurn(witness, series.empty_turns) ||
         HasHeldUpTurn(witness, series.loaded_turns) ||
         HasHeldUpTurn(witness, series.control_turns);
}

// Only if every turn so far was: slow first launches must not shorten a fast kernel's test.
bool IsFarSlower(const Series& series) {
  if (series.pairs() < kPairsOfASlowSide) return false;

  return std::ranges::all_of(ChargedPairs(series), [](const stats::Pair& pair) {
    return pair.submission > kFarSlower * pair.baseline;
  });
}

// How many pairs in all the second stage's two budgets pay for.
double AffordablePairs(const Series& series, const std::vector<stats::Pair>& first_stage) {
  double kernel_us = 0;
  for (const stats::Pair& pair : first_stage) kernel_us += pair.baseline + pair.submission;

  const double stages_of_kernels = kSecondStageUs / kernel_us;
  const double stages_of_python = absl::FDivDuration(kSecondStagePythonTime, series.python_time);
  const double more_stages = std::min(stages_of_kernels, stages_of_python);
  return static_cast<double>(first_stage.size()) * (1 + more_stages);
}

std::string DescribeReadings(const Series& series, const SideTurns& side) {
  const WitnessCalibration witness = WitnessOf(series);
  std::vector<double> claimed;
  std::vector<double> witnessed;
  for (const Clocks& turn : side.turns) {
    claimed.push_back(turn.runner_us);
    witnessed.push_back(witness.Reading(turn));
  }

  return absl::StrFormat(
      "the runner's stamps read %.1f us on average, and the witness clock %.1f us",
      stats::Mean(claimed), stats::Mean(witnessed));
}

v1::SideTiming TimingOfSide(const Series& series, const SideTurns& side) {
  const std::vector<double> charges = Charges(series, side);
  v1::SideTiming timing;
  timing.mutable_samples_us()->Assign(charges.begin(), charges.end());
  timing.set_mean_us(stats::Mean(charges));

  const WitnessCalibration witness = WitnessOf(series);
  for (const Clocks& turn : side.turns) {
    timing.add_witness_us(static_cast<float>(witness.Reading(turn)));
  }
  return timing;
}

std::vector<double> BareReadings(const SideTurns& side) {
  std::vector<double> readings;
  for (const BareTurns& of_runner : side.bare) {
    std::ranges::copy(of_runner.Readings(), std::back_inserter(readings));
  }
  return readings;
}

// A very slow bare turn may be the machine's doing. So what such turns cost is taken from the
// side's other turns, where the series has told a disturbance from a slow path.
void AddBareTiming(const std::vector<double>& readings, v1::SideTiming& timing) {
  const std::vector<double> stamped(timing.witness_us().begin(), timing.witness_us().end());
  const double cost_of_slow_turns = stats::Mean(stamped) - MeanOfUndisturbed(stamped);

  timing.mutable_bare_us()->Assign(readings.begin(), readings.end());
  timing.set_bare_mean_us(std::max(MeanOfUndisturbed(readings) + cost_of_slow_turns, kShortestUs));
}

}  // namespace

bool FirstStageIsOver(const Series& series, size_t wanted) {
  return series.pairs() >= wanted || IsFarSlower(series);
}

size_t PairsWanted(const Series& series, size_t most) {
  if (IsFarSlower(series)) return 0;

  const std::vector<stats::Pair> pairs = ChargedPairs(series);
  const double aim = series.opponent.trusted ? kTargetHalfWidth : kComparisonHalfWidth;
  const double floor = stats::EstimateSpeedup(pairs, pairs.size(), series.timer_step_us).floor;
  const double needed = stats::PairsNeeded(pairs, std::max(aim, floor));

  const double affordable = AffordablePairs(series, pairs);
  return static_cast<size_t>(std::min({needed, affordable, static_cast<double>(most)}));
}

std::vector<size_t> DisturbedPairs(const Series& series) {
  return stats::DisturbedPairs(ApparentPairs(series), series.opponent.trusted);
}

std::vector<v1::SlowTurn> VerySlowTurns(const Series& series, const SideTurns& side) {
  const std::vector<stats::Pair> pairs = ApparentPairs(series);
  const auto time = &side == &series.submission ? &stats::Pair::submission : &stats::Pair::baseline;
  const std::vector<size_t> disturbed = DisturbedPairs(series);

  std::vector<v1::SlowTurn> turns;
  for (const size_t pair : stats::VerySlowTurns(pairs, time)) {
    v1::SlowTurn& turn = turns.emplace_back();
    turn.set_pair(static_cast<int32_t>(pair));
    turn.set_time_us(pairs[pair].*time);
    turn.set_counted(std::ranges::count(disturbed, pair) == 0);
  }
  return turns;
}

bool NeedsControlTurns(const Series& series) {
  // A machine that held up many of a side's turns would have held up a trusted one by now.
  const auto pays_for_a_few = [&](const SideTurns& side) {
    return PaysForHeldUpTurns(series, side) && !WitnessOf(series).Contradicts(side.turns);
  };
  const bool someone_pays = pays_for_a_few(series.submission) || pays_for_a_few(series.opponent);
  return someone_pays && !MachineHoldsTurnsUp(series);
}

bool IsThrottled(const v1::Telemetry& telemetry) {
  return std::ranges::any_of(telemetry.throttle_reasons(), [](const std::string& reason) {
    return reason.starts_with("hardware") || reason == "software_thermal" ||
           reason == "power_brake";
  });
}

std::string FindNoise(const Series& series) {
  const WitnessCalibration witness = WitnessOf(series);
  if (witness.disturbed()) return "another process is using the GPU";

  if (series.opponent.trusted && witness.Contradicts(series.opponent.turns)) {
    return "the two clocks disagree about the baseline: " +
           DescribeReadings(series, series.opponent);
  }

  const bool someone_pays =
      PaysForHeldUpTurns(series, series.submission) || PaysForHeldUpTurns(series, series.opponent);
  if (someone_pays && MachineHoldsTurnsUp(series)) {
    return "another process is using the GPU now and then";
  }

  // Heat that the submission made goes when it stops, so only the idle reading counts.
  if (IsThrottled(series.idle_telemetry)) {
    return "the GPU is throttled: " + absl::StrJoin(series.idle_telemetry.throttle_reasons(), ", ");
  }
  return "";
}

std::string FindDoubt(const Series& series, const SideTurns& side, double floor_us) {
  if (WitnessOf(series).Contradicts(side.turns)) return DescribeReadings(series, side);

  const double charged_us = stats::Mean(Charges(series, side));
  if (charged_us >= floor_us) return "";
  return absl::StrFormat("%.1f us is under the %.1f us that this GPU needs for the case",
                         charged_us, floor_us);
}

bool IsTooSlowUnderStress(const Series& series, const SideTurns& side) {
  return side.max_stress_slowdown > 0 && StressSlowdown(series, side) > side.max_stress_slowdown;
}

stats::Estimate SpeedupOf(const Series& series) {
  return stats::EstimateSpeedup(ChargedPairs(series), series.first_stage, series.timer_step_us);
}

v1::Timing TimingOf(const Series& series) {
  v1::Timing timing;
  *timing.mutable_baseline() = TimingOfSide(series, series.opponent);
  *timing.mutable_submission() = TimingOfSide(series, series.submission);
  *timing.mutable_speedup() = IntervalOf(SpeedupOf(series));
  timing.set_comparison(ComparisonOf(timing.speedup()));
  timing.set_timer_step_us(series.timer_step_us);
  timing.set_replaced_pairs(series.replaced_pairs);
  timing.mutable_slow_turns()->Assign(series.slow_turns.begin(), series.slow_turns.end());
  timing.set_stress_slowdown(StressSlowdown(series, series.submission));
  *timing.mutable_telemetry() = series.telemetry;

  const WitnessCalibration witness = WitnessOf(series);
  timing.set_hand_over_us(witness.hand_over());
  timing.set_forgery_bound_us(witness.ForgeryBound(timing.submission().mean_us()));
  for (const std::vector<Clocks>* turns : {&series.empty_turns, &series.loaded_turns}) {
    for (const Clocks& turn : *turns) {
      timing.add_hand_over_samples_us(static_cast<float>(turn.witness_us - turn.runner_us));
    }
  }

  if (series.submission.bare.empty()) return timing;

  AddBareTiming(BareReadings(series.opponent), *timing.mutable_baseline());
  AddBareTiming(BareReadings(series.submission), *timing.mutable_submission());

  const double bound_us = BareBound(series.bare_end_stamp, timing.submission().mean_us());
  timing.set_bare_bound_us(bound_us + witness.effect_of_load());
  return timing;
}

}  // namespace kernseal
