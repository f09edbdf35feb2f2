#include "evaluator/problem/declarations.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "base/text.h"
#include "evaluator/problem/type_names.h"

namespace kernseal {
namespace {

std::string Trimmed(absl::string_view text) {
  return std::string(absl::StripAsciiWhitespace(text));
}

// Splits at the commas that lie in no brackets, and trims the items.
std::vector<std::string> SplitItems(absl::string_view text) {
  std::vector<std::string> items(1);
  int depth = 0;
  for (const char c : text) {
    if (c == '[' || c == '(') ++depth;
    if (c == ']' || c == ')') --depth;

    if (c == ',' && depth == 0) {
      items.emplace_back();
    } else {
      items.back() += c;
    }
  }

  for (std::string& item : items) item = Trimmed(item);
  return items;
}

absl::StatusOr<double> ReadNumber(absl::string_view text) {
  double value = 0;
  if (absl::SimpleAtod(text, &value) && std::isfinite(value)) return value;
  return Invalid("'", Trimmed(text), "' is not a number");
}

// For TOML, with all of its digits.
std::string Exactly(double value) { return absl::StrFormat("%.17e", value); }

// From "in LOW..HIGH" or "~ normal(MEAN, STD)".
absl::StatusOr<std::string> ReadDistributionText(const std::string& name, const std::string& text) {
  const std::string packed = absl::StrReplaceAll(text, {{" ", ""}});
  absl::string_view inside = packed;
  const bool is_uniform = absl::ConsumePrefix(&inside, "in");
  const bool is_normal =
      !is_uniform && absl::ConsumePrefix(&inside, "~normal(") && absl::ConsumeSuffix(&inside, ")");

  const std::vector<std::string> numbers = absl::StrSplit(inside, is_uniform ? ".." : ",");
  if ((!is_uniform && !is_normal) || numbers.size() != 2) {
    return Invalid("'", text, "' cannot follow ", name,
                   ", which takes 'in LOW..HIGH' or '~ normal(MEAN, STD)'");
  }
  ASSIGN_OR_RETURN(const double first, ReadNumber(numbers[0]));
  ASSIGN_OR_RETURN(const double second, ReadNumber(numbers[1]));

  // A uniform profile's `std` is half of its width.
  const double mean = is_uniform ? (first + second) / 2 : first;
  const double spread = is_uniform ? (second - first) / 2 : second;
  if (spread <= 0) return Invalid("'", text, "' leaves ", name, " no values to take");
  return absl::StrCat("mean = ", Exactly(mean), "\nstd = ", Exactly(spread),
                      "\nuniform = ", is_uniform ? "true" : "false", "\n");
}

// From "eps = 1e-5", before which a floating-point type may stand.
absl::Status AddScalar(const std::string& text, Declarations& declared) {
  const std::pair<std::string, std::string> sides = absl::StrSplit(text, absl::MaxSplits('=', 1));
  const std::string type_and_name = Trimmed(sides.first);
  const size_t space = type_and_name.rfind(' ');
  const std::string name = type_and_name.substr(space == std::string::npos ? 0 : space + 1);
  if (!IsIdentifier(name)) return Invalid("'", text, "' must be NAME = NUMBER, such as eps = 1e-5");

  if (space != std::string::npos) {
    ASSIGN_OR_RETURN(const DataType type, ParseDataType(type_and_name.substr(0, space)));
    if (!IsFloat(type)) return Invalid("give the integer ", name, " in each shape, as a dimension");
  }

  ASSIGN_OR_RETURN(const double value, ReadNumber(sides.second));
  declared.scalar_names.push_back(name);
  absl::StrAppend(&declared.scalars, name, " = ", Exactly(value), "\n");
  return absl::OkStatus();
}

// Takes "strides[...]" from the start of `rest`, if it is there.
absl::Status TakeStrides(std::string& rest, DeclaredTensor& tensor) {
  absl::string_view inside = rest;
  if (!absl::ConsumePrefix(&inside, "strides")) return absl::OkStatus();

  inside = absl::StripLeadingAsciiWhitespace(inside);
  const bool opens = absl::ConsumePrefix(&inside, "[");
  const size_t close = inside.find(']');
  tensor.strides = SplitItems(inside.substr(0, close));
  if (!opens || close == absl::string_view::npos || tensor.strides.size() != tensor.shape.size()) {
    return Invalid(tensor.name, " needs one stride for each side, as in f32 x[m, n] strides[1, m]");
  }

  rest = Trimmed(inside.substr(close + 1));
  return absl::OkStatus();
}

// Such as "f32 x[rows, cols]" or "i32 picks[rows] in 0..cols".
absl::StatusOr<DeclaredTensor> ReadTensor(const std::string& text, const std::string& role,
                                          const std::set<std::string>& given) {
  const size_t open = text.find('[');
  const size_t close = text.find(']');
  const std::string type_and_name = Trimmed(text.substr(0, open));
  const size_t space = type_and_name.rfind(' ');
  const bool has_brackets = open < close && close != std::string::npos;
  if (!has_brackets || space == std::string::npos) {
    return Invalid("'", text, "' must be TYPE NAME[LENGTH, ...], such as f32 x[rows, cols]");
  }

  DeclaredTensor tensor{.name = type_and_name.substr(space + 1), .role = role};
  ASSIGN_OR_RETURN(tensor.type, ParseDataType(type_and_name.substr(0, space)));
  tensor.shape = SplitItems(text.substr(open + 1, close - open - 1));

  std::string rest = Trimmed(text.substr(close + 1));
  RETURN_IF_ERROR(TakeStrides(rest, tensor));

  // An integer tensor must have some range, though nothing is drawn from it here.
  if (role == "input" && given.contains(tensor.name) && !IsFloat(tensor.type) && rest.empty()) {
    rest = "in 0..1";
  }

  if (IsFloat(tensor.type) && role == "input" && !rest.empty()) {
    ASSIGN_OR_RETURN(tensor.distribution, ReadDistributionText(tensor.name, rest));
    return tensor;
  }

  const std::string range_word = "in ";
  if (rest.starts_with(range_word)) {
    tensor.range = absl::StrSplit(rest.substr(range_word.size()), "..");
  }

  const bool needs_range = !IsFloat(tensor.type) && role == "input";
  if (needs_range && tensor.range.size() != 2) {
    const std::string example = text.substr(0, close + 1) + " in 0..100";
    return Invalid("the integer input ", tensor.name, " needs the range of its values, such as '",
                   example, "'");
  }
  if (!needs_range && !rest.empty()) return Invalid("'", rest, "' cannot follow ", tensor.name);
  return tensor;
}

// An output with the name of an input makes that tensor inout.
absl::Status AddOutput(const DeclaredTensor& output, std::vector<DeclaredTensor>& tensors) {
  const auto input = std::ranges::find(tensors, output.name, &DeclaredTensor::name);
  if (input == tensors.end() || input->role != "input") {
    tensors.push_back(output);
    return absl::OkStatus();
  }

  if (input->type != output.type || input->shape != output.shape ||
      input->strides != output.strides) {
    return Invalid(output.name, " has another type, shape or strides as an output");
  }
  input->role = "inout";
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<Declarations> ReadDeclarations(const std::string& text,
                                              const std::set<std::string>& given) {
  const std::vector<std::string> sides = absl::StrSplit(text, "->");
  if (sides.size() != 2) {
    return Invalid("they must be INPUTS -> OUTPUTS, such as: f32 x[n] -> f32 y[n]");
  }

  Declarations declared;
  for (const std::string& item : SplitItems(sides[0])) {
    const bool is_scalar = absl::StrContains(item, '=') && !absl::StrContains(item, '[');
    if (is_scalar) {
      RETURN_IF_ERROR(AddScalar(item, declared));
    } else {
      ASSIGN_OR_RETURN(declared.tensors.emplace_back(), ReadTensor(item, "input", given));
    }
  }

  for (const std::string& item : SplitItems(sides[1])) {
    ASSIGN_OR_RETURN(const DeclaredTensor output, ReadTensor(item, "output", given));
    RETURN_IF_ERROR(AddOutput(output, declared.tensors));
  }
  return declared;
}

}  // namespace kernseal
