#include "evaluator/judge/witness.h"

#include <algorithm>
#include <cmath>

#include "evaluator/stats/paired.h"
#include "evaluator/stats/resolution.h"

namespace kernseal {
namespace {

// A gap of this many allowances on one turn is no jitter.
constexpr double kFarBeyond = 3;
// The clocks contradict each other if more than one turn in this many has such a gap.
constexpr int kTurnsForEachGap = 5;

// Another process with work to do takes a whole time slice, of about 2 ms.
constexpr double kLongestHandOver = 1000;
// Or, if it has little, it delays more than one empty turn in so many by over this much.
constexpr double kLongestJitter = 100;
constexpr int kTurnsForEachDelay = 4;

// Heat slows the clocks, and so the hand-over, by no more than this share.
constexpr double kMostWideningShare = 0.25;

double UsualAllowance(double time) {
  return std::max(stats::kAllowanceUs, stats::kAllowanceShare * time);
}

// Of trusted turns, shortest first.
std::vector<double> HandOvers(std::span<const Clocks> turns) {
  std::vector<double> hand_overs;
  for (const Clocks& turn : turns) hand_overs.push_back(turn.witness_us - turn.runner_us);

  std::ranges::sort(hand_overs);
  return hand_overs;
}

bool IsDisturbed(const std::vector<double>& hand_overs) {
  if (hand_overs.empty()) return false;
  if (stats::Median(hand_overs) > kLongestHandOver) return true;

  const auto is_delayed = [&](double time) { return time > hand_overs[0] + kLongestJitter; };
  return kTurnsForEachDelay * std::ranges::count_if(hand_overs, is_delayed) >
         std::ssize(hand_overs);
}

}  // namespace

// A hand-over is either early or some microseconds late, so a median would jump between the two.
double MeanOfUndisturbed(std::vector<double> times) {
  const double limit = stats::Median(times) + kFarBeyond * stats::kAllowanceUs;
  std::erase_if(times, [&](double time) { return time > limit; });
  return stats::Mean(times);
}

WitnessCalibration::WitnessCalibration(std::span<const Clocks> empty_turns,
                                       std::span<const Clocks> loaded_turns,
                                       std::span<const Clocks> trusted_turns) {
  const std::vector<double> plain = HandOvers(empty_turns);
  const std::vector<double> loaded = HandOvers(loaded_turns);

  hand_over_ = MeanOfUndisturbed(loaded.empty() ? plain : loaded);
  shortest_hand_over_ = loaded.empty() ? plain[0] : std::min(plain[0], loaded[0]);
  disturbed_ = IsDisturbed(plain) || IsDisturbed(loaded);

  const double most = kMostWideningShare * hand_over_;
  effect_of_load_ = std::min(std::abs(hand_over_ - MeanOfUndisturbed(plain)), most);
  if (trusted_turns.empty()) return;

  const double beyond_empty_turns = MeanOfUndisturbed(HandOvers(trusted_turns)) - hand_over_;
  widening_ = std::clamp(beyond_empty_turns - stats::kAllowanceUs, 0.0, most);
}

double WitnessCalibration::Allowance(double time) const { return UsualAllowance(time) + widening_; }

double WitnessCalibration::Apparent(const Clocks& clocks) const {
  const double witnessed = Reading(clocks);
  const double far_beyond = kFarBeyond * UsualAllowance(witnessed) + widening_ + effect_of_load_;
  return std::max(clocks.runner_us, witnessed - far_beyond);
}

bool WitnessCalibration::IsHeldUp(const Clocks& clocks) const {
  return Gap(clocks) > kLongestJitter;
}

double WitnessCalibration::Surcharge(std::span<const Clocks> turns) const {
  const auto count = static_cast<double>(turns.size());
  double claimed = 0;
  double witnessed = 0;
  for (const Clocks& turn : turns) {
    claimed += turn.runner_us / count;
    witnessed += Reading(turn) / count;
  }

  return std::max(witnessed - Allowance(witnessed) - claimed, 0.0);
}

std::vector<double> WitnessCalibration::Surcharges(std::span<const Clocks> turns) const {
  std::vector<double> gaps;
  for (const Clocks& turn : turns) gaps.push_back(Gap(turn));

  const double surcharge = Surcharge(turns);
  const double mean_gap = stats::Mean(gaps);
  const double for_gaps = std::min(surcharge, mean_gap);

  std::vector<double> surcharges;
  for (const double gap : gaps) {
    const double own_part = gap == 0 ? 0 : for_gaps * gap / mean_gap;
    surcharges.push_back(own_part + surcharge - for_gaps);
  }
  return surcharges;
}

double WitnessCalibration::ForgeryBound(double time) const {
  const double longest_true_time = time / (1 - stats::kAllowanceShare);
  return Allowance(longest_true_time) + stats::kShortfallUs + hand_over_ - shortest_hand_over_;
}

bool WitnessCalibration::Contradicts(std::span<const Clocks> turns) const {
  const auto is_short = [&](const Clocks& turn) { return Gap(turn) > 0; };
  return kTurnsForEachGap * std::ranges::count_if(turns, is_short) > std::ssize(turns);
}

double MeanOfUnflushed(const std::vector<Clocks>& turns, double hand_over_us) {
  double claimed = 0;
  double witnessed = 0;
  for (const Clocks& turn : turns) {
    claimed += turn.runner_us;
    witnessed += turn.witness_us - hand_over_us;
  }
  return std::max(claimed, witnessed) / static_cast<double>(turns.size());
}

}  // namespace kernseal
