#include "evaluator/problem/cases.h"

#include <algorithm>
#include <cmath>

#include "absl/strings/str_join.h"
#include "base/limits.h"

namespace kernseal {
namespace {

absl::Status ResolveRange(const Tensor& tensor, const Names& names, Extent& extent) {
  const bool is_unsigned = tensor.type == DataType::kU8 || tensor.type == DataType::kU32;
  const int bits =
      std::min(SizeOf(tensor.type) * 8 - !is_unsigned, 53);  // A double must hold every value.
  const int64_t least = is_unsigned ? 0 : -(int64_t{1} << bits);
  ASSIGN_OR_RETURN(extent.low, tensor.range[0].EvaluateInteger(names));
  ASSIGN_OR_RETURN(extent.high, tensor.range[1].EvaluateInteger(names));
  if (extent.low >= least && extent.low < extent.high && extent.high <= int64_t{1} << bits)
    return absl::OkStatus();
  return Invalid("the range [", extent.low, ", ", extent.high,
                 ") is empty or does not fit its type");
}

absl::StatusOr<Extent> ResolveExtent(const Tensor& tensor, const Names& names) {
  Extent extent;
  for (const Expression& expression : tensor.shape) {
    ASSIGN_OR_RETURN(const int64_t length, expression.EvaluateInteger(names));
    if (length < 1) return Invalid("the length ", expression.Text(), " is ", length);
    if (length > limits::kElements / extent.elements) return Invalid("more than 2^31 - 1 elements");
    extent.shape.push_back(length);
    extent.elements *= length;
  }
  extent.bytes = extent.elements * SizeOf(tensor.type);
  extent.columns =
      extent.shape.size() > 1 ? extent.shape.back() : std::min(extent.elements, kFlatRow);
  if (!tensor.range.empty()) RETURN_IF_ERROR(ResolveRange(tensor, names, extent));
  return extent;
}

absl::Status CheckDimensions(const Problem& problem, const Dimensions& values) {
  for (const Dimension& dimension : problem.dimensions) {
    const auto found = values.find(dimension.name);
    if (found == values.end()) return Invalid("it gives no ", dimension.name);
    const int64_t value = found->second;
    if (value < dimension.min || value > dimension.max) {
      return Invalid(dimension.name, " = ", value, " is outside ", dimension.min, " to ",
                     dimension.max);
    }
    if (value % dimension.multiple_of != 0) {
      return Invalid(dimension.name, " = ", value, " is not a multiple of ", dimension.multiple_of);
    }
  }
  return absl::OkStatus();
}

absl::Status CheckGemm(const GemmBaseline& gemm, const Case& shape) {
  const auto& a = shape.extents[gemm.a].shape;
  const auto& b = shape.extents[gemm.b].shape;
  const auto& c = shape.extents[gemm.c].shape;
  const bool fits = a.size() == 2 && b.size() == 2 && c.size() == 2 && a[0] == c[0] &&
                    a[1] == b[gemm.transpose_b] && c[1] == b[!gemm.transpose_b];
  return fits ? absl::OkStatus()
              : Invalid("the tensors of [baseline.cublas] do not form a matrix product");
}

int64_t DrawDimension(const Dimension& dimension, Random& random) {
  const int64_t step = dimension.multiple_of;
  const int64_t least = (dimension.min + step - 1) / step;
  const int64_t most = std::max(least, dimension.draw_max / step);
  const double ratio = static_cast<double>(most + 1) / static_cast<double>(least);
  return std::clamp(
             static_cast<int64_t>(static_cast<double>(least) * std::pow(ratio, random.Unit())),
             least, most) *
         step;
}

}  // namespace

absl::StatusOr<Case> ResolveCase(const Problem& problem, Case shape) {
  RETURN_IF_ERROR(CheckDimensions(problem, shape.dimensions));
  shape.scalars.insert(problem.scalars.begin(), problem.scalars.end());
  const Names names(shape.dimensions.begin(), shape.dimensions.end());
  if (problem.requirement) {
    ASSIGN_OR_RETURN(const int64_t holds, problem.requirement->EvaluateInteger(names));
    if (holds == 0) return Invalid("it breaks the requirement ", problem.requirement->Text());
  }
  shape.extents.clear();
  for (const Tensor& tensor : problem.tensors) {
    absl::StatusOr<Extent> extent = ResolveExtent(tensor, names);
    if (!extent.ok()) return WithContext(extent.status(), "tensor " + tensor.name);
    shape.extents.push_back(*std::move(extent));
  }
  if (problem.gemm) RETURN_IF_ERROR(CheckGemm(*problem.gemm, shape));
  ASSIGN_OR_RETURN(const Number bytes, problem.bytes.Evaluate(names));
  ASSIGN_OR_RETURN(const Number flops, problem.flops.Evaluate(names));
  shape.bytes = ToDouble(bytes);
  shape.flops = shape.own_flops.value_or(ToDouble(flops));
  if (shape.bytes <= 0 || shape.flops < 0)
    return Invalid("bytes must be positive, and flops not negative");
  if (problem.rule.kind == RuleKind::kChecker) {
    ASSIGN_OR_RETURN(shape.items, problem.rule.items.EvaluateInteger(names));
    if (shape.items < 1 || shape.items > limits::kElements)
      return Invalid("the rule's items is ", shape.items);
  }
  return shape;
}

bool IsSmall(const Case& shape) {
  int64_t elements = 0;
  for (const Extent& extent : shape.extents) elements += extent.elements;
  return elements <= limits::kEmulatedElements && shape.flops <= limits::kEmulatedFlops;
}

std::vector<Case> DrawCases(const Problem& problem, int64_t count, bool small_only,
                            Random& random) {
  std::vector<Case> cases;
  for (int64_t attempts = 200 * count; attempts > 0 && std::ssize(cases) < count; --attempts) {
    Case shape{.name = absl::StrCat("drawn-", cases.size() + 1)};
    for (const Dimension& dimension : problem.dimensions)
      shape.dimensions[dimension.name] = DrawDimension(dimension, random);
    absl::StatusOr<Case> resolved = ResolveCase(problem, std::move(shape));
    if (resolved.ok() && (!small_only || IsSmall(*resolved))) cases.push_back(*std::move(resolved));
  }
  return cases;
}

std::vector<Case> CasesToRun(const Problem& problem, int64_t drawn, bool emulated, Random& random) {
  std::vector<Case> cases = problem.cases;
  std::ranges::move(DrawCases(problem, drawn, emulated, random), std::back_inserter(cases));
  std::ranges::stable_sort(cases, {}, &Case::scored);
  if (emulated) {
    std::erase_if(cases, [](const Case& shape) { return !IsSmall(shape); });
    for (Case& shape : cases) shape.scored = false;
  }
  return cases;
}

std::string Describe(const Problem& problem, const Case& shape) {
  if (problem.dimensions.empty()) return shape.name;
  const auto append = [&](std::string* out, const Dimension& dimension) {
    absl::StrAppend(out, dimension.name, "=", shape.dimensions.at(dimension.name));
  };
  return absl::StrCat(shape.name, " (", absl::StrJoin(problem.dimensions, ", ", append), ")");
}

}  // namespace kernseal
