// The axes of charts.
#pragma once

#include <string>
#include <vector>

#include "server/pages/view.h"

namespace kernseal::pages {

// Turns values into percentages of a chart's width or height. Every result lies between 0 and 100,
// whatever it is given. It never changes, so it is thread-safe.
class Axis {
 public:
  // Covers the finite ones of `values`, with a little room at each end. If there are none, it
  // covers 0 to 1.
  explicit Axis(const std::vector<double>& values);

  // From the low end.
  std::string Place(double value) const;

  // 0 unless `to` is above `from`.
  std::string Length(double from, double to) const;

  // At round numbers, each with its `place` and `label`.
  List Ticks() const;

 private:
  double low_ = 0;
  double high_ = 1;
};

}  // namespace kernseal::pages
