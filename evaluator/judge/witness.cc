#include "evaluator/judge/witness.h"

#include <algorithm>
#include <cmath>

#include "evaluator/stats/paired.h"
#include "evaluator/stats/resolution.h"

namespace kernseal {
namespace {

// A gap of this many allowances on one turn is no jitter.
constexpr double kFarBeyond = 3;
// Another process with work to do takes a whole time slice, of about 2 ms.
constexpr double kLongestHandOver = 1000;
constexpr double kLongestJitter = 100;

double Allowance(double time) {
  return std::max(stats::kAllowanceUs, stats::kAllowanceShare * time);
}

std::vector<double> SortedGaps(std::span<const Clocks> turns) {
  std::vector<double> gaps;
  for (const Clocks& turn : turns) gaps.push_back(turn.witness_us - turn.runner_us);
  std::ranges::sort(gaps);
  return gaps;
}

// A hand-over is either early or some microseconds late, so a median would jump between the two.
double UsualGap(const std::vector<double>& gaps) {
  const double limit = stats::Median(gaps) + kFarBeyond * stats::kAllowanceUs;
  return stats::Mean({gaps.begin(), std::ranges::upper_bound(gaps, limit)});
}

bool IsDisturbed(const std::vector<double>& gaps) {
  if (gaps.empty()) return false;
  const auto slow =
      std::ranges::count_if(gaps, [&](double gap) { return gap > gaps[0] + kLongestJitter; });
  return stats::Median(gaps) > kLongestHandOver || 4 * slow > std::ssize(gaps);
}

}  // namespace

Witness::Witness(std::span<const Clocks> empty_turns, std::span<const Clocks> loaded_turns) {
  const std::vector<double> gaps = SortedGaps(empty_turns);
  const std::vector<double> loaded = SortedGaps(loaded_turns);
  hand_over_ = UsualGap(loaded.empty() ? gaps : loaded);
  shortest_hand_over_ = loaded.empty() ? gaps[0] : std::min(gaps[0], loaded[0]);
  disturbed_ = IsDisturbed(gaps) || IsDisturbed(loaded);
}

double Witness::Surcharge(std::span<const Clocks> turns) const {
  double claimed = 0;
  double witnessed = 0;
  for (const Clocks& turn : turns) {
    claimed += turn.runner_us / static_cast<double>(turns.size());
    witnessed += Reading(turn) / static_cast<double>(turns.size());
  }
  return std::max(witnessed - Allowance(witnessed) - claimed, 0.0);
}

double Witness::Apparent(const Clocks& clocks) const {
  return std::max(clocks.runner_us, Reading(clocks) - kFarBeyond * Allowance(Reading(clocks)));
}

double Witness::ForgeryBound(double time) const {
  return Allowance(time / (1 - stats::kAllowanceShare)) + stats::kShortfallUs + hand_over_ -
         shortest_hand_over_;
}

bool Witness::Contradicts(std::span<const Clocks> turns) const {
  const auto is_short = [&](const Clocks& turn) { return Apparent(turn) > turn.runner_us; };
  return 5 * std::ranges::count_if(turns, is_short) > std::ssize(turns);
}

double PhysicalFloor(const Capabilities& capabilities, const Case& shape) {
  const auto time = [](double amount, double rate) { return rate > 0 ? amount / rate : 0; };
  return std::max(time(shape.bytes - capabilities.l2_bytes, capabilities.peak_bytes),
                  time(shape.flops, capabilities.peak_flops));
}

v1::SpeedOfLight SpeedOfLight(const Capabilities& capabilities, const Problem& problem,
                              const Case& shape, double empty_turn) {
  // Hot inputs need not come from memory, nor need outputs have reached it, as far as L2 can hold
  // them.
  double cacheable = 0;
  for (size_t i = 0; i < problem.tensors.size(); ++i) {
    if (problem.tensors[i].hot || problem.tensors[i].is_output())
      cacheable += static_cast<double>(shape.extents[i].bytes);
  }
  const double memory = (shape.bytes - std::min(cacheable, capabilities.l2_bytes)) /
                        std::max(capabilities.read_bytes, capabilities.copy_bytes);
  const double rate = capabilities.unit_flops[static_cast<size_t>(problem.unit)];
  const double compute = rate > 0 ? shape.flops / rate : 0;
  v1::SpeedOfLight light;
  light.set_time_us(std::max({memory, compute, empty_turn}));
  light.set_bound(compute > memory ? "compute" : "memory");
  return light;
}

}  // namespace kernseal
