#include "evaluator/problem/rule.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "evaluator/problem/admission_file.h"
#include "evaluator/problem/cases.h"

namespace kernseal {
namespace {

// Where elements are compared exactly, an error is 0 or infinite, so any limit would do.
constexpr double kExactLimit = 1;

// Evidence has 32 bits for each index. The message has the whole number.
int32_t Narrowed(int64_t index) {
  return static_cast<int32_t>(std::min<int64_t>(index, INT32_MAX));
}

// An error and its limit, with as many digits as it takes to tell them apart.
std::pair<std::string, std::string> ToldApart(double error, double limit) {
  constexpr int kUsualDigits = 3;
  constexpr int kAllDigits = 17;

  for (int digits = kUsualDigits;; ++digits) {
    std::pair texts(absl::StrFormat("%.*g", digits, error), absl::StrFormat("%.*g", digits, limit));
    if (texts.first != texts.second || digits == kAllDigits) return texts;
  }
}

// Such as ", so 2.5 times the limit". Empty where that says nothing.
std::string HowFarOver(double error, double limit) {
  const double share = error / limit;
  if (!(share > 1 && std::isfinite(share))) return "";
  return ", so " + ToldApart(share, 1).first + " times the limit";
}

// Such as "0.5 (allowed 0.2, so 2.5 times the limit)".
std::string Against(double error, double limit) {
  const auto [error_text, limit_text] = ToldApart(error, limit);
  return absl::StrCat(error_text, " (allowed ", limit_text, HowFarOver(error, limit), ")");
}

// Checks the errors of one output against limits. A check whose error is the worst of the turn so
// far goes into `worst`. The rule, `worst` and the errors must outlive the assessor.
class Assessor {
 public:
  Assessor(const Rule& rule, Finding& worst, std::string tensor, std::vector<int64_t> shape,
           const Errors& errors)
      : rule_(rule),
        worst_(worst),
        tensor_(std::move(tensor)),
        shape_(std::move(shape)),
        errors_(errors) {}

  void CheckElement(double limit) {
    v1::Evidence* evidence = Consider("element", errors_.element, limit);
    if (evidence == nullptr) return;

    // The difference also holds the rounding to the output's type, which the error leaves out.
    const double difference = std::abs(errors_.value - errors_.expected);
    const double rounding =
        std::isfinite(errors_.element) ? difference - errors_.element * errors_.scale : 0;
    const double allowed = limit * errors_.scale + std::max(rounding, 0.0);

    const std::vector<int64_t> index = IndexOf(errors_.element_index, shape_);
    for (const int64_t along_side : index) evidence->add_index(Narrowed(along_side));
    evidence->set_value(errors_.value);
    evidence->set_expected(errors_.expected);
    evidence->set_error(difference);
    evidence->set_allowed_error(allowed);

    const std::string element = absl::StrCat(tensor_, "[", absl::StrJoin(index, ", "), "]");
    const auto [error_text, allowed_text] = ToldApart(difference, allowed);
    const std::string excess = HowFarOver(errors_.element, limit);
    const char* const beyond =
        !excess.empty() && 100 * rounding > difference ? " beyond rounding" : "";
    worst_.message =
        absl::StrFormat("%s is %.9g, expected %.9g (error %s, allowed %s%s%s)", element,
                        errors_.value, errors_.expected, error_text, allowed_text, excess, beyond);
    if (std::isnan(errors_.value)) {
      worst_.message +=
          ". Outputs and scratch start as NaN, so it may never have been written, or never zeroed";
    }

    if (!errors_.missed) return;
    const std::string where =
        DescribeMissed(*errors_.missed, errors_.misses, errors_.counted, shape_);
    if (!where.empty()) absl::StrAppend(&worst_.message, ". ", where);
  }

  // `measure` is what the message calls a row's error.
  void CheckRow(const char* measure, double limit) {
    ConsiderRow("row", measure, errors_.row, errors_.row_index, limit);
  }

  void CheckProjection(double element_limit) {
    ConsiderRow("projection", "an element with a scaled error", errors_.projection,
                errors_.projection_index, element_limit);
  }

  void CheckBias(double limit) {
    if (Consider("bias", errors_.bias, limit) == nullptr) return;
    worst_.message =
        absl::StrCat(tensor_, " is biased: its mean signed error, as a share of its scale, is ",
                     Against(errors_.bias, limit));
  }

  // The worst of a checker's items.
  void CheckItem() {
    const double limit = rule_.limit * rule_.cap;
    v1::Evidence* evidence = Consider("checker", errors_.element, limit);
    if (evidence == nullptr) return;

    evidence->add_index(Narrowed(errors_.element_index));
    worst_.message = absl::StrCat("the checker gives item ", errors_.element_index, " an error of ",
                                  Against(errors_.element, limit), Meaning());
  }

  // How many are over the limit. `things` is what the message calls them.
  void CheckFraction(const char* things) {
    if (rule_.cap == 1) return;  // The check of the worst one already says all.

    // This keeps a product that should be whole, such as 10% of 100, from rounding down by one.
    constexpr double kSlack = 1e-6;
    const auto counted = static_cast<double>(errors_.counted);
    const double allowed = std::floor((1 - rule_.fraction) * counted + kSlack);

    // The misses are divided by the limit. Where none is allowed, a half makes the first one fail.
    const double limit = std::max(allowed, 0.5);
    v1::Evidence* evidence = Consider("fraction", static_cast<double>(errors_.misses), limit);
    if (evidence == nullptr) return;

    evidence->set_allowed_error(allowed);
    const std::string misses = absl::StrCat(errors_.misses, " of ", errors_.counted, " ", things);
    worst_.message = absl::StrFormat("%s of %s are over the limit (allowed %.0f)%s", misses,
                                     tensor_, allowed, Meaning());
  }

 private:
  // A checker's own words on its errors, to end a message with.
  std::string Meaning() const {
    return rule_.describe.empty() ? "" : ". The error is: " + rule_.describe;
  }

  // Raises the worst share to this error's. Returns the evidence for the caller to complete, or
  // null if what is there stays.
  v1::Evidence* Consider(const char* check, double error, double limit) {
    const double share = std::isnan(error) ? INFINITY : error / limit;
    if (share <= worst_.share) return nullptr;

    // Where one element is far off, its row is too, and the element says more.
    const bool element_failed = !worst_.passes() && worst_.evidence.check() == "element";
    worst_.share = share;
    if (element_failed) return nullptr;

    worst_.evidence.Clear();
    worst_.evidence.set_tensor(tensor_);
    worst_.evidence.set_check(check);
    worst_.evidence.set_error(error);
    worst_.evidence.set_allowed_error(limit);
    return &worst_.evidence;
  }

  void ConsiderRow(const char* check, const char* measure, double error, int64_t row,
                   double limit) {
    v1::Evidence* evidence = Consider(check, error, limit);
    if (evidence == nullptr) return;

    evidence->add_index(Narrowed(row));
    worst_.message = absl::StrCat(RowName(row), " of ", tensor_, " has ", measure, " of ",
                                  Against(error, limit));
  }

  std::string RowName(int64_t row) const {
    if (shape_.size() > 1) return absl::StrCat("row ", row);
    return absl::StrCat("the run of elements from ", row * kFlatRow);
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

void CheckCalibrated(Assessor& assessor, const Tolerance& tolerance) {
  assessor.CheckElement(tolerance.element);
  if (tolerance.row > 0) assessor.CheckRow("a scaled RMS error", tolerance.row);
  assessor.CheckProjection(tolerance.element);
  if (tolerance.bias > 0) assessor.CheckBias(tolerance.bias);
}

Finding AssessChecker(const Rule& rule, const Errors& errors) {
  Finding worst;
  Assessor assessor(rule, worst, "the output", {}, errors);
  assessor.CheckItem();
  assessor.CheckFraction("items");
  return worst;
}

// Such as "All rows must CONDITION.", or what a fraction and a cap make of that.
std::string Demand(const Rule& rule, const std::string& things, const std::string& condition) {
  if (rule.fraction < 1) {
    return absl::StrFormat("At least %g%% of the %s must %s, and the rest within %g times that.",
                           100 * rule.fraction, things, condition, rule.cap);
  }
  return absl::StrCat("All ", things, " must ", condition, ".");
}

std::string DescribeKind(const Problem& problem) {
  const Rule& rule = problem.rule;
  switch (rule.kind) {
    case RuleKind::kCalibrated:
      if (HasDomain(problem)) {
        return absl::StrFormat(
            "Every element and row must be within a limit that lies between the errors of honest "
            "%s kernels and those of wrong ones.",
            kPrecisionNames[static_cast<int>(problem.precision)]);
      }
      return absl::StrFormat(
          "Every element and row must be within %g times the worst error of honest %s kernels.",
          rule.multiple, kPrecisionNames[static_cast<int>(problem.precision)]);

    case RuleKind::kExact:
      return "Every element must match the reference bit for bit.";

    case RuleKind::kAllClose:
      return Demand(rule, "elements",
                    absl::StrFormat("be within %g + %g * |expected|", rule.atol, rule.rtol));

    case RuleKind::kRowPercentile:
      return Demand(rule, "rows",
                    absl::StrFormat("have a relative L2 error within %g", rule.limit));

    case RuleKind::kChecker:
      return Demand(rule, "items", absl::StrFormat("have an error within %g", rule.limit));
  }
  return "";
}

}  // namespace

absl::StatusOr<Finding> Assess(const Problem& problem, const Case& shape, const Profile& profile,
                               const std::vector<Errors>& errors) {
  const Rule& rule = problem.rule;
  const std::vector<size_t> outputs = Outputs(problem);
  const bool uses_checker = rule.kind == RuleKind::kChecker;
  const size_t expected_count = uses_checker ? 1 : outputs.size();
  if (errors.size() != expected_count) return Internal("an output went unchecked");
  if (uses_checker) return AssessChecker(rule, errors[0]);

  Finding worst;
  for (size_t i = 0; i < outputs.size(); ++i) {
    const Tensor& tensor = problem.tensors[outputs[i]];
    const Extent& extent = shape.extents[outputs[i]];
    Assessor assessor(rule, worst, tensor.name, extent.shape, errors[i]);

    if (rule.kind == RuleKind::kExact || !IsFloat(tensor.type)) {
      assessor.CheckElement(kExactLimit);
    } else if (rule.kind == RuleKind::kAllClose) {
      assessor.CheckElement(rule.cap);
      assessor.CheckFraction("elements");
    } else if (rule.kind == RuleKind::kRowPercentile) {
      assessor.CheckElement(kExactLimit);  // For a misplaced NaN or infinity.
      assessor.CheckRow("a relative L2 error", rule.limit * rule.cap);
      assessor.CheckFraction("rows");
    } else {
      const std::string key = ToleranceKey(shape, profile, tensor);
      ASSIGN_OR_RETURN(const Tolerance tolerance, FindTolerance(problem, key));
      CheckCalibrated(assessor, tolerance);
    }
  }
  return worst;
}

double MissLimit(const Problem& problem, const Case& shape, const Profile& profile, size_t output) {
  const Tensor& tensor = problem.tensors[output];
  if (problem.rule.kind != RuleKind::kCalibrated) return problem.rule.limit;
  if (!IsFloat(tensor.type)) return kExactLimit;

  const auto tolerance = FindTolerance(problem, ToleranceKey(shape, profile, tensor));
  return tolerance.ok() ? tolerance->element : INFINITY;
}

std::string DescribeRule(const Problem& problem) {
  const Rule& rule = problem.rule;
  std::string text = DescribeKind(problem);

  if (rule.kind == RuleKind::kChecker && !rule.describe.empty()) {
    absl::StrAppend(&text, " The error is: ", rule.describe, ".");
  }
  if (rule.choices) text += " Where the code leaves a choice open, any valid one passes.";
  if (rule.bounds_bias) text += " The mean signed error is bounded too.";
  if (rule.repeatable) text += " The same inputs must give the same bits.";
  return text;
}

}  // namespace kernseal
