#include "server/pages/axis.h"

#include <algorithm>
#include <cmath>

namespace kernseal::pages {
namespace {

// The room at each end, as a share of the values' range.
constexpr double kRoomShare = 0.06;
// These two keep the ends apart when the values are nearly equal, and when they are equal.
constexpr double kLeastRelativeRoom = 1e-12;
constexpr double kRoomAroundOneValue = 0.01;

// The most steps from tick to tick.
constexpr int kMostTickSteps = 7;
constexpr int kMostLabelDigits = 9;

// The least step of 1, 2 or 5 times a power of ten that is no less than `rough`.
double RoundStep(double rough) {
  const double exponent = std::floor(std::log10(rough));
  const double power = std::pow(10, exponent);

  if (rough > 5 * power) return 10 * power;
  if (rough > 2 * power) return 5 * power;
  if (rough > power) return 2 * power;
  return power;
}

// The digits after the point that tell one tick from the next.
int LabelDigits(double step) {
  // Keeps an error in the logarithm of a step such as 0.1 from adding a digit.
  constexpr double kTolerance = 1e-9;
  const double digits = std::ceil(-std::log10(step) - kTolerance);
  return std::clamp(static_cast<int>(digits), 0, kMostLabelDigits);
}

}  // namespace

Axis::Axis(const std::vector<double>& values) {
  std::vector<double> finite = values;
  std::erase_if(finite, [](double value) { return !std::isfinite(value); });
  if (finite.empty()) return;

  const auto [least, most] = std::ranges::minmax(finite);
  double room = std::max(kRoomShare * (most - least), kLeastRelativeRoom * std::abs(most));
  if (least == most) room = std::max(room, kRoomAroundOneValue);

  low_ = least - room;
  high_ = most + room;
}

std::string Axis::Place(double value) const { return Length(low_, value); }

std::string Axis::Length(double from, double to) const {
  const double share = (to - from) / (high_ - low_);
  return Fixed(100 * ClampShare(share), 2);
}

List Axis::Ticks() const {
  const double step = RoundStep((high_ - low_) / kMostTickSteps);
  const int digits = LabelDigits(step);
  const double first_multiple = std::ceil(low_ / step);

  List ticks;
  for (int i = 0; i <= kMostTickSteps; ++i) {
    const double value = (first_multiple + i) * step;
    if (value <= high_) {
      // Adding 0 turns -0 into 0.
      const std::string label = Fixed(value + 0.0, digits);
      ticks.emplace_back(Object{{"place", Place(value)}, {"label", label}});
    }
  }
  return ticks;
}

}  // namespace kernseal::pages
