// What the templates are given. All values are text, and places on a chart are percentages of its
// width or height.
#pragma once

#include <algorithm>
#include <kainjow/mustache.hpp>
#include <string>
#include <vector>

#include "absl/strings/str_format.h"
#include "base/text.h"
#include "kernseal/v1/board.pb.h"
#include "kernseal/v1/problem.pb.h"
#include "proto/values.h"

namespace kernseal::pages {

using Data = kainjow::mustache::data;
using List = kainjow::mustache::list;
using Object = kainjow::mustache::object;

// Empty text is false, so that a template can ask whether it is there.
inline Data Text(const std::string& text) {
  return text.empty() ? Data(false) : Data(Printable(text, 8 << 20));
}
// A template reaches the items as `name.items`, and an empty list is false.
inline Data Items(const List& items) { return items.empty() ? Data(false) : Data("items", items); }
inline std::string Fixed(double value, int digits) {
  return absl::StrFormat("%.*f", digits, value);
}
inline Object IntervalView(const v1::Interval& interval) {
  return {{"value", Fixed(interval.value(), 3)},
          {"low", Fixed(interval.low(), 3)},
          {"high", Fixed(interval.high(), 3)}};
}

// Covers some values, with a little room at each end.
class Axis {
 public:
  explicit Axis(const std::vector<double>& values);
  std::string Place(double value) const;
  std::string Length(double from, double to) const;
  // At round numbers, each with its `place` and `label`.
  List Ticks() const;

 private:
  double low_ = 0;
  double high_ = 1;
};

Object SummaryView(const v1::BoardRecord& record);
Object BoardView(const v1::BoardRecord& record, const std::vector<v1::Verdict>& runs);
Object ProblemView(const v1::Problem& problem);
Object VerdictView(const v1::Verdict& verdict, const v1::Submission& sources);

}  // namespace kernseal::pages
