// Views: what the templates are given. Numbers are given as text, and places on a chart are
// percentages of its width or height.
//
// A template asks whether a value is there with {{#name}}. So what is absent is given as false. If
// it were left out, the template would find the same name in an outer object.
#pragma once

#include <algorithm>
#include <cstddef>
#include <kainjow/mustache.hpp>
#include <string>
#include <vector>

#include "absl/strings/str_format.h"
#include "base/limits.h"
#include "base/text.h"
#include "kernseal/v1/board.pb.h"
#include "kernseal/v1/problem.pb.h"
#include "proto/values.h"
#include "server/pages/pages.h"

namespace kernseal::pages {

using Data = kainjow::mustache::data;
using List = kainjow::mustache::list;
using Object = kainjow::mustache::object;

// Text from anywhere, made printable. Empty text is false.
inline Data Text(const std::string& text) {
  if (text.empty()) return false;
  return Data(Printable(text, limits::kPageTextBytes));
}

// A list that a template can ask about once, before it goes through `name.items`. An empty list is
// false.
inline Data Items(const List& items) {
  if (items.empty()) return false;
  return Data("items", items);
}

// Each has only a `text`.
inline List Sentences(const std::vector<std::string>& texts) {
  List items;
  for (const std::string& text : texts) items.emplace_back(Object{{"text", Text(text)}});
  return items;
}

// With that many digits after the point.
inline std::string Fixed(double value, int digits) {
  return absl::StrFormat("%.*f", digits, value);
}

// A speedup or a score.
inline std::string SpeedupText(double speedup) { return Fixed(speedup, 3); }

// Brings a share to between 0 and 1. A NaN gives 0.
inline double ClampShare(double share) { return share > 0 ? std::min(share, 1.0) : 0; }

inline Object IntervalView(const v1::Interval& interval) {
  return {
      {"value", SpeedupText(interval.value())},
      {"low", SpeedupText(interval.low())},
      {"high", SpeedupText(interval.high())},
  };
}

// The submission's rate on a timed case, by what bounds it: "3196 GB/s" or "640.5 TFLOP/s". It is
// empty if `work` lacks the case.
std::string RateText(const std::string& problem, const v1::CaseResult& result,
                     const WorkOfCases& work);

// What both the index and the board's own page say of a board.
Object SummaryView(const v1::BoardRecord& record);

// For board.html. `runs` are the board's own, in order of submission.
Object BoardView(const v1::BoardRecord& record, const std::vector<v1::Verdict>& runs,
                 const WorkOfCases& work);

// For problem.html.
Object ProblemView(const v1::Problem& problem);

// How the sources and the SASS of a comparison's new side differ from those of its old side.
List DifferencesView(const v1::Feedback& feedback, const v1::Submission& sources);

// One for each kernel that was profiled.
List ProfilesView(const v1::Feedback& feedback);

// For verdict.html.
Object VerdictView(const v1::Verdict& verdict, const v1::Submission& sources,
                   const WorkOfCases& work = {});

}  // namespace kernseal::pages
