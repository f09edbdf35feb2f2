#include "evaluator/judge/winners.h"

#include <algorithm>
#include <cmath>

#include "base/crypto.h"
#include "proto/values.h"

namespace kernseal {
namespace {

// The unscored cases once, with the launches of all winners, and then the scored ones in the
// problem's order.
void CombineCases(const Problem& problem, const std::vector<v1::Verdict>& verdicts,
                  v1::Verdict& combined) {
  std::vector<v1::CaseResult> cases;
  for (const v1::Verdict& verdict : verdicts) {
    for (const v1::CaseResult& result : verdict.cases()) {
      const auto same = std::ranges::find(cases, result.name(), &v1::CaseResult::name);
      if (same == cases.end()) {
        cases.push_back(result);
        continue;
      }

      same->set_launches(same->launches() + result.launches());
      same->set_full_checks(same->full_checks() + result.full_checks());
      same->set_stress_launches(same->stress_launches() + result.stress_launches());
      same->set_error_share(std::max(same->error_share(), result.error_share()));
    }
  }

  const auto place = [&](const v1::CaseResult& result) {
    const auto listed = std::ranges::find(problem.cases, result.name(), &Case::name);
    return result.scored() ? 1 + (listed - problem.cases.begin()) : 0;
  };
  std::ranges::stable_sort(cases, {}, place);
  combined.mutable_cases()->Assign(cases.begin(), cases.end());
}

// The ends are averaged like the value, which takes no credit for errors that may cancel.
void CombineScores(const std::vector<v1::Verdict>& verdicts, v1::Verdict& combined) {
  const auto timed_cases = [](const v1::Verdict& verdict) {
    return static_cast<double>(std::ranges::count_if(verdict.cases(), &v1::CaseResult::has_timing));
  };

  v1::Interval& speedup = *combined.mutable_speedup();
  speedup.set_value(1);
  speedup.set_low(1);
  speedup.set_high(1);
  combined.set_own_share(0);

  for (const v1::Verdict& verdict : verdicts) {
    const double weight = timed_cases(verdict) / timed_cases(combined);
    speedup.set_value(speedup.value() * std::pow(verdict.speedup().value(), weight));
    speedup.set_low(speedup.low() * std::pow(verdict.speedup().low(), weight));
    speedup.set_high(speedup.high() * std::pow(verdict.speedup().high(), weight));
    combined.set_own_share(std::min(combined.own_share() + weight * verdict.own_share(), 1.0));
  }
  combined.set_comparison(ComparisonOf(speedup));
}

// Digests that differ become one digest of them both, and only the options of both are kept.
void AddBinary(const v1::Binary& other, v1::Binary& binary) {
  if (other.sha256() != binary.sha256())
    binary.set_sha256(Sha256Hex(binary.sha256() + other.sha256()));
  if (other.launch_lists_sha256() != binary.launch_lists_sha256()) {
    binary.set_launch_lists_sha256(
        Sha256Hex(binary.launch_lists_sha256() + other.launch_lists_sha256()));
  }

  std::vector<std::string> options(binary.options().begin(), binary.options().end());
  std::erase_if(options, [&](const std::string& option) {
    return std::ranges::count(other.options(), option) == 0;
  });
  binary.mutable_options()->Assign(options.begin(), options.end());
}

}  // namespace

v1::Verdict CombineWinners(const Problem& problem, const std::vector<v1::Verdict>& verdicts) {
  v1::Verdict combined = verdicts.back();
  CombineCases(problem, verdicts, combined);
  CombineScores(verdicts, combined);

  v1::Feedback& feedback = *combined.mutable_feedback();
  for (size_t i = 0; i + 1 < verdicts.size(); ++i) {
    AddBinary(verdicts[i].submission(), *combined.mutable_submission());
    AddBinary(verdicts[i].baseline(), *combined.mutable_baseline());
    feedback.mutable_step_times()->MergeFrom(verdicts[i].feedback().step_times());
    feedback.mutable_old_step_times()->MergeFrom(verdicts[i].feedback().old_step_times());
  }
  return combined;
}

}  // namespace kernseal
