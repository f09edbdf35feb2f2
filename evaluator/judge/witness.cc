#include "evaluator/judge/witness.h"

#include <algorithm>
#include <cmath>

#include "evaluator/stats/paired.h"

namespace kernseal {
namespace {

// The hand-over is longer after a kernel that leaves L2 dirty, and after one that pulls the clocks down.
constexpr double kAllowance = 6;
constexpr double kAllowanceShare = 0.015;
// Another process with work to do takes a whole time slice, of about 2 ms.
constexpr double kLongestHandOver = 1000;
constexpr double kLongestJitter = 100;

double Allowance(double time) { return std::max(kAllowance, kAllowanceShare * time); }

}  // namespace

Witness::Witness(std::span<const Clocks> empty_turns) {
  std::vector<double> gaps;
  for (const Clocks& turn : empty_turns) gaps.push_back(turn.witness_us - turn.runner_us);
  hand_over_ = stats::Median(gaps);
  const double least = std::ranges::min(gaps);
  const auto slow = std::ranges::count_if(gaps, [&](double gap) { return gap > least + kLongestJitter; });
  disturbed_ = hand_over_ > kLongestHandOver || 4 * slow > std::ssize(gaps);
  // A turn whose hand-over is quicker than usual hides that much more.
  for (const double gap : gaps) shortfall_ += std::max(hand_over_ - gap, 0.0) / static_cast<double>(gaps.size());
}

double Witness::Charge(const Clocks& clocks) const {
  constexpr double kShortest = 0.001;
  return std::max({clocks.runner_us, Reading(clocks) - Allowance(Reading(clocks)), kShortest});
}

double Witness::ForgeryBound(double time) const { return Allowance(time / (1 - kAllowanceShare)) + shortfall_; }

bool Witness::Contradicts(std::span<const Clocks> turns) const {
  const auto is_short = [&](const Clocks& turn) {
    return Reading(turn) - turn.runner_us > 3 * Allowance(Reading(turn));
  };
  return 5 * std::ranges::count_if(turns, is_short) > std::ssize(turns);
}

double PhysicalFloor(const Capabilities& capabilities, const Case& shape) {
  const auto time = [](double amount, double rate) { return rate > 0 ? amount / rate : 0; };
  return std::max(time(shape.bytes - capabilities.l2_bytes, capabilities.peak_bytes),
                  time(shape.flops, capabilities.peak_flops));
}

v1::SpeedOfLight SpeedOfLight(const Capabilities& capabilities, const Problem& problem, const Case& shape,
                              double empty_turn) {
  // Hot inputs need not come from memory, nor need outputs have reached it, as far as L2 can hold them.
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
