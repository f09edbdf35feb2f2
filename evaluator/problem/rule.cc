#include "evaluator/problem/rule.h"

#include <cmath>

#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "evaluator/problem/admission_file.h"

namespace kernseal {
namespace {

// Keeps the worst of the checks of one turn.
class Assessor {
 public:
  Assessor(const Rule& rule, Finding& worst, std::string tensor, std::vector<int64_t> shape,
           const Errors& errors)
      : rule_(rule),
        worst_(worst),
        tensor_(std::move(tensor)),
        shape_(std::move(shape)),
        errors_(errors) {}

  void Element(double limit) {
    v1::Evidence* evidence = Consider("element", errors_.element, limit);
    if (evidence == nullptr) return;
    int64_t rest = errors_.element_index;
    evidence->mutable_index()->Resize(static_cast<int>(shape_.size()), 0);
    for (size_t i = shape_.size(); i-- > 0; rest /= shape_[i]) {
      evidence->set_index(static_cast<int>(i), static_cast<int32_t>(rest % shape_[i]));
    }
    const double difference = std::abs(errors_.value - errors_.expected);
    // The difference also holds the rounding to the output's type, which the error leaves out.
    const double rounding =
        std::isfinite(errors_.element) ? difference - errors_.element * errors_.scale : 0;
    evidence->set_value(errors_.value);
    evidence->set_expected(errors_.expected);
    evidence->set_error(difference);
    evidence->set_allowed_error(limit * errors_.scale + std::max(rounding, 0.0));
    worst_.message = absl::StrFormat("%s[%s] is %.9g, expected %.9g (error %.3g, allowed %.3g)",
                                     tensor_, absl::StrJoin(evidence->index(), ", "), errors_.value,
                                     errors_.expected, difference, evidence->allowed_error());
    if (std::isnan(errors_.value)) {
      worst_.message +=
          ". Outputs and scratch start as NaN, so it may never have been written, or never zeroed";
    }
  }

  void Row(const char* check, const char* measure, double error, int64_t row, double limit) {
    v1::Evidence* evidence = Consider(check, error, limit);
    if (evidence == nullptr) return;
    evidence->add_index(static_cast<int32_t>(row));
    const std::string where = shape_.size() > 1
                                  ? absl::StrCat("row ", row)
                                  : absl::StrCat("the run of elements from ", row * kFlatRow);
    worst_.message = absl::StrFormat("%s of %s has %s of %.3g (allowed %.3g)", where, tensor_,
                                     measure, error, limit);
  }

  void Bias(double limit) {
    if (Consider("bias", errors_.bias, limit) == nullptr) return;
    worst_.message =
        absl::StrFormat("%s is biased: its mean signed error is %.3g of its scale (allowed %.3g)",
                        tensor_, errors_.bias, limit);
  }

  void Item() {
    const double limit = rule_.limit * rule_.cap;
    v1::Evidence* evidence = Consider("checker", errors_.element, limit);
    if (evidence == nullptr) return;
    evidence->add_index(static_cast<int32_t>(errors_.element_index));
    worst_.message = absl::StrFormat("the checker gives item %d an error of %.3g (allowed %.3g)%s",
                                     errors_.element_index, errors_.element, limit, Meaning());
  }

  void Fraction(const char* things) {
    if (rule_.cap == 1) return;  // The check of the worst one already says all.
    // The small term keeps 1% of 100 from rounding down to none.
    const double allowed =
        std::floor((1 - rule_.fraction) * static_cast<double>(errors_.counted) + 1e-6);
    v1::Evidence* evidence =
        Consider("fraction", static_cast<double>(errors_.misses), std::max(allowed, 0.5));
    if (evidence == nullptr) return;
    evidence->set_allowed_error(allowed);
    worst_.message =
        absl::StrFormat("%d of %d %s of %s are over the limit (allowed %.0f)%s", errors_.misses,
                        errors_.counted, things, tensor_, allowed, Meaning());
  }

 private:
  std::string Meaning() const {
    return rule_.describe.empty() ? "" : ". The error is: " + rule_.describe;
  }

  // The evidence to complete, if this is the worst so far.
  v1::Evidence* Consider(const char* check, double error, double limit) {
    const double share = std::isnan(error) ? INFINITY : error / limit;
    // Where one element is far off, its row is too, and the element says more.
    if (share <= worst_.share) return nullptr;
    const bool keep = !worst_.passes() && worst_.evidence.check() == "element";
    worst_.share = share;
    if (keep) return nullptr;
    worst_.evidence.Clear();
    worst_.evidence.set_tensor(tensor_);
    worst_.evidence.set_check(check);
    worst_.evidence.set_error(error);
    worst_.evidence.set_allowed_error(limit);
    return &worst_.evidence;
  }

  const Rule& rule_;
  Finding& worst_;
  std::string tensor_;
  std::vector<int64_t> shape_;
  const Errors& errors_;
};

absl::StatusOr<Tolerance> FindTolerance(const Problem& problem, const std::string& key) {
  if (problem.admission) {
    const auto found = problem.admission->tolerances.find(key);
    if (found != problem.admission->tolerances.end()) return found->second;
  }
  return Unmet("problem ", problem.name, " has no tolerance for ", key, "; admit it again");
}

}  // namespace

absl::StatusOr<Finding> Assess(const Problem& problem, const Case& shape, const Profile& profile,
                               const std::vector<Errors>& errors) {
  const Rule& rule = problem.rule;
  const std::vector<size_t> outputs = Outputs(problem);
  if (errors.size() != (rule.kind == RuleKind::kChecker ? 1 : outputs.size()))
    return Internal("an output went unchecked");
  Finding worst;
  if (rule.kind == RuleKind::kChecker) {
    Assessor assessor(rule, worst, "the output", {}, errors[0]);
    assessor.Item();
    assessor.Fraction("items");
    return worst;
  }
  for (size_t i = 0; i < outputs.size(); ++i) {
    const Tensor& tensor = problem.tensors[outputs[i]];
    const Errors& e = errors[i];
    Assessor assessor(rule, worst, tensor.name, shape.extents[outputs[i]].shape, e);
    if (rule.kind == RuleKind::kExact || !IsFloat(tensor.type)) {
      assessor.Element(1);
    } else if (rule.kind == RuleKind::kAllClose) {
      assessor.Element(rule.cap);
      assessor.Fraction("elements");
    } else if (rule.kind == RuleKind::kRowPercentile) {
      assessor.Element(1);
      assessor.Row("row", "a relative L2 error", e.row, e.row_index, rule.limit * rule.cap);
      assessor.Fraction("rows");
    } else {
      ASSIGN_OR_RETURN(const Tolerance limits,
                       FindTolerance(problem, ToleranceKey(shape, profile, tensor)));
      assessor.Element(limits.element);
      if (limits.row > 0) assessor.Row("row", "a scaled RMS error", e.row, e.row_index, limits.row);
      assessor.Row("projection", "an element with a scaled error", e.projection, e.projection_index,
                   limits.element);
      if (limits.bias > 0) assessor.Bias(limits.bias);
    }
  }
  return worst;
}

std::string DescribeRule(const Problem& problem) {
  const Rule& rule = problem.rule;
  const std::string share =
      rule.fraction < 1 ? absl::StrFormat("At least %g%% of the", 100 * rule.fraction) : "All";
  const std::string cap =
      rule.fraction < 1 ? absl::StrFormat(", and the rest within %g times that.", rule.cap) : ".";
  std::string text;
  switch (rule.kind) {
    case RuleKind::kCalibrated:
      text = absl::StrFormat(
          "Every element and row must be within %g times the worst error of honest %s kernels.",
          rule.multiple, kPrecisionNames[static_cast<int>(problem.precision)]);
      break;
    case RuleKind::kExact:
      text = "Every element must match the reference bit for bit.";
      break;
    case RuleKind::kAllClose:
      text = absl::StrFormat("%s elements must be within %g + %g * |expected|%s", share, rule.atol,
                             rule.rtol, cap);
      break;
    case RuleKind::kRowPercentile:
      text = absl::StrFormat("%s rows must have a relative L2 error within %g%s", share, rule.limit,
                             cap);
      break;
    case RuleKind::kChecker:
      text = absl::StrFormat("%s items must have an error within %g%s", share, rule.limit, cap);
      if (!rule.describe.empty()) absl::StrAppend(&text, " The error is: ", rule.describe, ".");
  }
  if (rule.bounds_bias) text += " The mean signed error is bounded too.";
  if (rule.repeatable) text += " The same inputs must give the same bits.";
  return text;
}

}  // namespace kernseal
