#include "evaluator/problem/cases.h"

#include <algorithm>
#include <cmath>
#include <iterator>
#include <limits>

#include "absl/strings/str_join.h"
#include "base/limits.h"
#include "base/text.h"
#include "evaluator/problem/pieces.h"

namespace kernseal {
namespace {

// Sets the range of an integer input's values.
absl::Status ResolveRange(const Tensor& tensor, const Names& names, Extent& extent) {
  ASSIGN_OR_RETURN(extent.low, tensor.range[0].EvaluateInteger(names));
  ASSIGN_OR_RETURN(extent.high, tensor.range[1].EvaluateInteger(names));

  const bool is_unsigned = tensor.type == DataType::kU8 || tensor.type == DataType::kU32;
  const int type_bits = SizeOf(tensor.type) * 8 - (is_unsigned ? 0 : 1);
  // A double must hold every value.
  const int bits = std::min(type_bits, std::numeric_limits<double>::digits);
  const int64_t highest = int64_t{1} << bits;
  const int64_t lowest = is_unsigned ? 0 : -highest;

  const bool fits = extent.low >= lowest && extent.high <= highest;
  if (!fits || extent.low >= extent.high) {
    return Invalid("the range [", extent.low, ", ", extent.high,
                   ") is empty or does not fit its type");
  }
  return absl::OkStatus();
}

int64_t RowLength(const Extent& extent) {
  // A tensor that is cut into pieces is cut between rows, so those must be far shorter than one.
  constexpr int64_t kLongestRowToCut = limits::kPieceElements / 4;
  const bool is_cut = extent.elements > limits::kPieceElements;
  const bool has_rows =
      extent.shape.size() > 1 && !(is_cut && extent.shape.back() > kLongestRowToCut);

  return has_rows ? extent.shape.back() : std::min(extent.elements, kFlatRow);
}

absl::StatusOr<Extent> ResolveExtent(const Tensor& tensor, const Names& names) {
  const int64_t most_elements = limits::kTensorBytes / SizeOf(tensor.type);

  Extent extent;
  for (const Expression& expression : tensor.shape) {
    ASSIGN_OR_RETURN(const int64_t length, expression.EvaluateInteger(names));
    if (length < 1) return Invalid("the length ", expression.Text(), " is ", length);
    if (length > most_elements / extent.elements)
      return Invalid("more than ", SizeText(limits::kTensorBytes));

    extent.shape.push_back(length);
    extent.elements *= length;
  }

  extent.columns = RowLength(extent);
  extent.bytes = extent.elements * SizeOf(tensor.type);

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

bool FormsMatrixProduct(const GemmBaseline& gemm, const Case& shape) {
  const std::vector<int64_t>& a = shape.extents[gemm.a].shape;
  const std::vector<int64_t>& b = shape.extents[gemm.b].shape;
  const std::vector<int64_t>& c = shape.extents[gemm.c].shape;
  if (a.size() != 2 || b.size() != 2 || c.size() != 2) return false;

  const int64_t b_rows = gemm.transpose_b ? b[1] : b[0];
  const int64_t b_columns = gemm.transpose_b ? b[0] : b[1];
  return a[0] == c[0] && a[1] == b_rows && c[1] == b_columns;
}

// Sets the case's bytes and FLOPs, and the number of its checker's items.
absl::Status ResolveCounts(const Problem& problem, const Names& names, Case& shape) {
  ASSIGN_OR_RETURN(const Number bytes, problem.bytes.Evaluate(names));
  ASSIGN_OR_RETURN(const Number flops, problem.flops.Evaluate(names));
  shape.bytes = shape.own_bytes.value_or(ToDouble(bytes));
  shape.flops = shape.own_flops.value_or(ToDouble(flops));
  if (shape.bytes <= 0 || shape.flops < 0) {
    return Invalid("bytes must be positive, and flops not negative");
  }

  if (problem.rule.kind == RuleKind::kChecker) {
    ASSIGN_OR_RETURN(shape.items, problem.rule.items.EvaluateInteger(names));
    if (shape.items < 1 || shape.items > limits::kPieceElements) {
      return Invalid("the rule's items is ", shape.items);
    }
  }
  return absl::OkStatus();
}

int64_t ElementsOf(const Case& shape) {
  int64_t elements = 0;
  for (const Extent& extent : shape.extents) elements += extent.elements;
  return elements;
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
  if (problem.gemm && !FormsMatrixProduct(*problem.gemm, shape)) {
    return Invalid("the tensors of [baseline.cublas] do not form a matrix product");
  }

  RETURN_IF_ERROR(ResolvePieces(problem, shape));
  RETURN_IF_ERROR(ResolveCounts(problem, names, shape));
  return shape;
}

bool IsSmall(const Case& shape) {
  return ElementsOf(shape) <= limits::kEmulatedElements && shape.flops <= limits::kEmulatedFlops;
}

std::vector<Case> CaseToRehearse(const Problem& problem) {
  Case smallest = *std::ranges::min_element(problem.cases, {}, ElementsOf);
  const bool fits = ElementsOf(smallest) <= limits::kRehearsedElements &&
                    smallest.flops <= limits::kRehearsedFlops;
  if (!fits) return {};

  smallest.scored = false;
  return {smallest};
}

int64_t DrawDimension(const Dimension& dimension, Random& random) {
  const int64_t step = dimension.multiple_of;
  const int64_t least = (dimension.min + step - 1) / step;
  const int64_t most = std::max(least, dimension.draw_max / step);

  const double ratio = static_cast<double>(most + 1) / static_cast<double>(least);
  const double drawn = static_cast<double>(least) * std::pow(ratio, random.Unit());
  const int64_t steps = std::clamp(static_cast<int64_t>(drawn), least, most);
  return steps * step;
}

std::vector<Case> DrawCases(const Problem& problem, int64_t count, bool small_only,
                            Random& random) {
  std::vector<Case> cases;
  const int64_t most_draws = limits::kDrawsForEachCase * count;
  for (int64_t draw = 0; draw < most_draws && std::ssize(cases) < count; ++draw) {
    Case shape{.name = absl::StrCat("drawn-", cases.size() + 1)};
    for (const Dimension& dimension : problem.dimensions) {
      shape.dimensions[dimension.name] = DrawDimension(dimension, random);
    }

    absl::StatusOr<Case> resolved = ResolveCase(problem, std::move(shape));
    if (!resolved.ok()) continue;
    if (small_only && !IsSmall(*resolved)) continue;
    cases.push_back(*std::move(resolved));
  }
  return cases;
}

std::vector<Case> CasesToRun(const Problem& problem, int64_t drawn, bool emulated, Random& random) {
  std::vector<Case> cases = problem.cases;
  std::vector<Case> drawn_cases = DrawCases(problem, drawn, /*small_only=*/emulated, random);
  std::ranges::move(drawn_cases, std::back_inserter(cases));
  std::ranges::stable_sort(cases, {}, &Case::scored);

  if (emulated) {
    std::erase_if(cases, [](const Case& shape) { return !IsSmall(shape); });
    for (Case& shape : cases) shape.scored = false;
  } else {
    std::erase_if(cases, [](const Case& shape) { return shape.emulation_only; });
  }
  return cases;
}

std::vector<int64_t> IndexOf(int64_t offset, const std::vector<int64_t>& shape) {
  std::vector<int64_t> index(shape.size());
  for (size_t i = shape.size(); i > 0; --i) {
    const int64_t length = shape[i - 1];
    index[i - 1] = offset % length;
    offset /= length;
  }
  return index;
}

std::string Describe(const Problem& problem, const Case& shape) {
  if (problem.dimensions.empty()) return shape.name;

  std::vector<std::string> values;
  for (const Dimension& dimension : problem.dimensions) {
    values.push_back(absl::StrCat(dimension.name, "=", shape.dimensions.at(dimension.name)));
  }

  // A whole network has a dimension for each width of layer. Those of its inputs come first.
  constexpr size_t kMostNamed = 12;
  if (values.size() > kMostNamed) {
    values.resize(kMostNamed);
    values.emplace_back("...");
  }
  return absl::StrCat(shape.name, " (", absl::StrJoin(values, ", "), ")");
}

}  // namespace kernseal
