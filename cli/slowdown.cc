#include "cli/slowdown.h"

#include <cmath>

namespace kernseal {
namespace {

std::string DescribeIfTooSlow(const v1::Interval& speedup, double limit_percent) {
  const double least_time_ratio = 1 / speedup.high();
  const double least_percent = 100 * (least_time_ratio - 1);
  if (least_percent <= limit_percent) return "";

  const double rounded_percent = std::round(least_percent * 100) / 100;
  return absl::StrCat("the new kernel is at least ", rounded_percent,
                      "% slower, over the limit of ", limit_percent, "%");
}

}  // namespace

absl::StatusOr<std::string> FindSlowdown(const v1::Verdict& verdict, double limit_percent,
                                         bool each_case) {
  if (verdict.outcome() != v1::SCORED) {
    return Unmet("--fail-if-slower needs times, and nothing was timed");
  }

  for (const v1::CaseResult& result : verdict.cases()) {
    if (!each_case || !result.has_timing()) continue;

    const std::string text = DescribeIfTooSlow(result.timing().speedup(), limit_percent);
    if (!text.empty()) return absl::StrCat("in case ", result.name(), ", ", text);
  }
  return DescribeIfTooSlow(verdict.speedup(), limit_percent);
}

}  // namespace kernseal
