#include "evaluator/judge/calibration.h"

#include <algorithm>
#include <cmath>

#include "absl/strings/str_split.h"
#include "evaluator/judge/wrong_set.h"
#include "evaluator/problem/admission_file.h"
#include "evaluator/problem/cases.h"

namespace kernseal {
namespace {

// A limit in the gap is at least this many times the worst honest error, for its tail.
constexpr double kLeastMultiple = 2;
// And at most this many times what the rule's `multiple` gives. A wide gap says only that the wrong
// set has nothing near, while a real shortcut may lie within it.
constexpr double kMostWidening = 4;

// Widens the tolerances of one output until they leave room for an honest launch's errors.
void MakeRoom(const Problem& problem, const Observation& seen, const Tensor& output, Errors errors,
              std::map<std::string, Tolerance>& tolerances) {
  // A broken solution must fail its own assessment, not widen everyone's limit.
  const bool plausible = errors.element <= LargestHonestError(problem.precision);
  if (!plausible) errors = {};

  // No limit is under a few last bits, even if the honest set happens to be exact.
  const double unit = AccumulationUnit(problem.precision);
  const double multiple = seen.variant != nullptr ? seen.variant->multiple : problem.rule.multiple;
  const double element = std::max(multiple * errors.element, 4 * unit);

  // Rows of any length and count are among the other cases, so only their elements are bounded.
  const Profile& profile = problem.profiles[seen.profile];
  Tolerance& of_any_case = tolerances[ToleranceKey({}, profile, output)];
  of_any_case.element = std::max(of_any_case.element, element);
  if (!seen.shape->scored) return;

  Tolerance& own = tolerances[ToleranceKey(*seen.shape, profile, output)];
  own.element = std::max(own.element, element);
  own.row = std::max({own.row, multiple * errors.row, 2 * unit});
  if (problem.rule.bounds_bias) own.bias = std::max({own.bias, multiple * errors.bias, unit / 2});
}

bool IsSameRow(const Margin& a, const Margin& b) {
  return a.case_name == b.case_name && a.profile == b.profile && a.member == b.member;
}

bool FailsSomewhere(const std::vector<Margin>& margins, const std::string& member) {
  const auto fails = [&](const Margin& each) { return each.member == member && each.share > 1; };
  return std::ranges::any_of(margins, fails);
}

// A wrong variant need fail in only one place, so only its worst place bounds a limit.
bool BoundsTheLimit(const Problem& problem, const std::vector<Margin>& margins,
                    const Margin& wrong) {
  if (std::ranges::count(problem.variants, wrong.member, &Variant::name) == 0) return true;

  return std::ranges::none_of(margins, [&](const Margin& other) {
    return other.member == wrong.member && other.share > wrong.share;
  });
}

// What to multiply the limits of a case and a profile by. Those of "*" lie in the gap of every
// case.
double FactorFor(const Problem& problem, const std::vector<Margin>& margins,
                 const std::string& case_name, const std::string& profile) {
  double honest = 1 / problem.rule.multiple;
  double wrong = INFINITY;
  for (const Margin& margin : margins) {
    if (margin.profile != profile || (case_name != "*" && margin.case_name != case_name)) continue;

    if (margin.honest) {
      honest = std::max(honest, margin.share);
    } else if (BoundsTheLimit(problem, margins, margin)) {
      wrong = std::min(wrong, margin.share);
    }
  }

  const double least = std::min(kLeastMultiple * honest, 1.0);
  return std::clamp(std::sqrt(honest * wrong), least, kMostWidening);
}

}  // namespace

void CentreInTheGap(const std::vector<Margin>& margins, Problem& problem) {
  for (auto& [key, tolerance] : problem.admission->tolerances) {
    const std::vector<std::string> parts = absl::StrSplit(key, '/');
    const double factor = FactorFor(problem, margins, parts[0], parts[1]);

    tolerance.element *= factor;
    tolerance.row *= factor;

    // A small bias is a fault in itself, and nothing in the wrong set has one.
    tolerance.bias *= std::min(factor, 1.0);
  }
}

std::string PlaceOf(const Problem& problem, const Observation& seen) {
  return absl::StrCat(" in case ", Describe(problem, *seen.shape), ", profile ",
                      problem.profiles[seen.profile].name);
}

std::map<std::string, Tolerance> Calibrate(const Problem& problem,
                                           const std::vector<Observation>& observations) {
  const std::vector<size_t> outputs = Outputs(problem);

  std::map<std::string, Tolerance> tolerances;
  for (const Observation& seen : observations) {
    if (!seen.honest()) continue;

    for (size_t i = 0; i < outputs.size(); ++i) {
      const Tensor& output = problem.tensors[outputs[i]];
      if (IsFloat(output.type)) MakeRoom(problem, seen, output, seen.errors[i], tolerances);
    }
  }
  return tolerances;
}

absl::StatusOr<std::vector<Margin>> FindMargins(const Problem& problem,
                                                const std::vector<Observation>& observations,
                                                std::vector<Objection>& objections) {
  std::vector<Margin> margins;
  // For each margin.
  std::vector<const Observation*> first_seen;

  for (const Observation& seen : observations) {
    const Profile& profile = problem.profiles[seen.profile];
    ASSIGN_OR_RETURN(const Finding finding, Assess(problem, *seen.shape, profile, seen.errors));
    if (seen.honest() && !finding.passes()) {
      objections.push_back(
          {seen.member + " fails", PlaceOf(problem, seen) + ": " + finding.message});
    }

    const std::string case_name = seen.proving ? seen.shape->name : "*";
    const Margin margin{case_name, profile.name, seen.member, seen.honest(), finding.share};
    const auto same = std::ranges::find_if(
        margins, [&](const Margin& other) { return IsSameRow(other, margin); });
    if (same != margins.end()) {
      same->share = std::max(same->share, margin.share);
    } else {
      margins.push_back(margin);
      first_seen.push_back(&seen);
    }
  }

  for (size_t i = 0; i < margins.size(); ++i) {
    if (margins[i].honest || margins[i].share > 1) continue;

    const Observation& seen = *first_seen[i];
    if (seen.variant == nullptr) {
      objections.push_back({seen.objection, PlaceOf(problem, seen)});
    } else if (!FailsSomewhere(margins, seen.member)) {
      objections.push_back({seen.objection, ""});
    }
  }
  return margins;
}

}  // namespace kernseal
