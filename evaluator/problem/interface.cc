// An interface is turned into the text of a problem.toml, so that it meets every check of a pack.

#include "evaluator/problem/interface.h"

#include <algorithm>
#include <cmath>
#include <set>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "base/crypto.h"
#include "base/limits.h"
#include "base/text.h"
#include "evaluator/problem/admission_file.h"
#include "evaluator/problem/digest.h"
#include "evaluator/problem/type_names.h"

namespace kernseal {
namespace {

// The start of every such problem.toml. Each case's bytes are counted later, from its tensors.
constexpr char kCommonToml[] =
    "format = 1\n"
    "title = 'A comparison'\n"
    "precision = 'fp32'\n"
    "bytes = '1'\n"
    "flops = '0'\n"
    "drawn_cases = 0\n"
    "[profiles.zero_mean]\n";

// A tensor as the interface gives it, with its expressions still as text.
struct DeclaredTensor {
  std::string name;
  std::string role;
  DataType type = DataType::kF32;
  std::vector<std::string> shape;
  std::vector<std::string> range;
  // For a floating-point input: its table in a profile. Empty for the standard normal.
  std::string distribution;
};

struct Declarations {
  std::vector<DeclaredTensor> tensors;
  std::vector<std::string> scalar_names;
  // The lines of the table of scalars.
  std::string scalars;
};

// The dimensions of one shape with their values, in the order in which it gives them.
using DeclaredShape = std::vector<std::pair<std::string, int32_t>>;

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

// Such as "f32 x[rows, cols]" or "i32 picks[rows] in 0..cols".
absl::StatusOr<DeclaredTensor> ReadTensor(const std::string& text, const std::string& role) {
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

  const std::string rest = Trimmed(text.substr(close + 1));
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

  if (input->type != output.type || input->shape != output.shape) {
    return Invalid(output.name, " has another type or shape as an output");
  }
  input->role = "inout";
  return absl::OkStatus();
}

absl::StatusOr<Declarations> ReadDeclarations(const std::string& text) {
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
      ASSIGN_OR_RETURN(declared.tensors.emplace_back(), ReadTensor(item, "input"));
    }
  }

  for (const std::string& item : SplitItems(sides[1])) {
    ASSIGN_OR_RETURN(const DeclaredTensor output, ReadTensor(item, "output"));
    RETURN_IF_ERROR(AddOutput(output, declared.tensors));
  }
  return declared;
}

// Such as "rows=4096, cols=1024".
absl::StatusOr<DeclaredShape> ReadShape(const std::string& text) {
  DeclaredShape shape;
  std::set<std::string> names;
  for (const absl::string_view item : absl::StrSplit(text, ',', absl::SkipWhitespace())) {
    const std::pair<std::string, std::string> sides = absl::StrSplit(item, absl::MaxSplits('=', 1));
    const std::string name = Trimmed(sides.first);
    int32_t value = 0;
    if (!IsIdentifier(name) || !absl::SimpleAtoi(sides.second, &value) || names.contains(name)) {
      return Invalid("'", text, "' must give each dimension once, such as rows=4096, cols=1024");
    }

    names.insert(name);
    shape.emplace_back(name, value);
  }
  return shape;
}

std::string TomlList(const std::vector<std::string>& texts) {
  return "['" + absl::StrJoin(texts, "', '") + "']";
}

std::string TomlOfTensors(const std::vector<DeclaredTensor>& tensors) {
  std::string toml;
  for (const DeclaredTensor& tensor : tensors) {
    absl::StrAppend(&toml, "[[tensors]]\n");
    absl::StrAppend(&toml, "name = '", tensor.name, "'\n");
    absl::StrAppend(&toml, "role = '", tensor.role, "'\n");
    absl::StrAppend(&toml, "type = '", NameOf(tensor.type), "'\n");
    absl::StrAppend(&toml, "shape = ", TomlList(tensor.shape), "\n");
    if (!tensor.range.empty()) absl::StrAppend(&toml, "range = ", TomlList(tensor.range), "\n");
    if (!tensor.distribution.empty()) {
      absl::StrAppend(&toml, "[profiles.zero_mean.'", tensor.name, "']\n", tensor.distribution);
    }
  }
  return toml;
}

// Each shape is a scored case. The first also declares the dimensions, and gives them their order.
absl::StatusOr<std::string> TomlOfShapes(const v1::Interface& interface) {
  std::string toml;
  for (int i = 0; i < interface.shapes_size(); ++i) {
    ASSIGN_OR_RETURN(const DeclaredShape shape, ReadShape(interface.shapes(i)));

    if (i == 0) {
      for (const auto& [name, value] : shape) {
        absl::StrAppend(&toml, "[[dimensions]]\nname = '", name, "'\nmax = ", INT32_MAX, "\n");
      }
    }

    absl::StrAppend(&toml, "[[cases]]\nname = 'shape-", i + 1, "'\nscored = true\n");
    for (const auto& [name, value] : shape) absl::StrAppend(&toml, name, " = ", value, "\n");
  }
  return toml;
}

absl::Status CheckInterface(const v1::Interface& interface) {
  if (interface.shapes().empty() || interface.shapes_size() > limits::kInterfaceShapes) {
    return Invalid("there must be 1 to ", limits::kInterfaceShapes, " shapes");
  }

  // False for NaN too.
  const bool tolerance_in_range = interface.tolerance() >= 0 && interface.tolerance() < 1;
  if (!tolerance_in_range) return Invalid("the tolerance must be under 1, and not negative");

  const std::string text = interface.tensors() + absl::StrJoin(interface.shapes(), "");
  if (text.size() > limits::kInterfaceTextBytes) {
    return Invalid("they are over the limit of ", limits::kInterfaceTextBytes, " bytes");
  }

  // The text goes between TOML's single quotes, and must not be able to leave them.
  const auto is_plain = [](char c) { return absl::ascii_isprint(c) && c != '\''; };
  if (!std::ranges::all_of(text, is_plain)) {
    return Invalid("they must be one line of ASCII, without quotes");
  }
  return absl::OkStatus();
}

// Drops a leading "problem.toml:LINE: ", which is a place in a file that the caller never saw.
std::string WithoutPlace(const std::string& message) {
  if (!message.starts_with("problem.toml")) return message;
  return message.substr(message.find(": ") + 2);
}

absl::StatusOr<Problem> ParseInterface(const v1::Interface& interface) {
  RETURN_IF_ERROR(CheckInterface(interface));
  ASSIGN_OR_RETURN(const Declarations declared, ReadDeclarations(interface.tensors()));
  ASSIGN_OR_RETURN(const std::string shapes_toml, TomlOfShapes(interface));

  const std::string toml = absl::StrCat(kCommonToml, "[scalars]\n", declared.scalars,
                                        TomlOfTensors(declared.tensors), shapes_toml);
  absl::StatusOr<Problem> problem = ParseDefinition(kUnnamedProblem, toml);
  if (!problem.ok()) return Invalid(WithoutPlace(Message(problem.status())));

  problem->scalar_order = declared.scalar_names;
  return problem;
}

int64_t TensorBytes(const Case& shape) {
  int64_t bytes = 0;
  for (const Extent& extent : shape.extents) bytes += extent.bytes;
  return bytes;
}

absl::Status CheckSize(const Problem& problem, const Case& shape) {
  if (TensorBytes(shape) > limits::kInterfaceBytes) {
    return Invalid("the tensors of ", shape.name, " are over the limit of ",
                   SizeText(limits::kInterfaceBytes));
  }

  int64_t elements = 0;
  for (const size_t output : Outputs(problem)) elements += shape.extents[output].elements;
  if (elements > limits::kInterfaceOutputElements) {
    return Invalid("the outputs of ", shape.name, " have more than 2^28 elements");
  }
  return absl::OkStatus();
}

// Both sides round to the output's type, and may add in another order.
double DefaultTolerance(DataType type) {
  if (type == DataType::kF64) return 1e-9;
  if (type == DataType::kF32) return 1e-4;

  constexpr double kUnitsInTheLastPlace = 4;
  return kUnitsInTheLastPlace / (1 << FormatOf(type).mantissa_bits);
}

// Stands in for `problem admit`. A tolerance of 0 asks for the default of each output's type.
Admission MakeAdmission(const Problem& problem, double asked_tolerance) {
  Admission admission{.definition = problem.definition};
  const Profile& profile = problem.profiles[0];
  const Case unscored{};

  for (const size_t output : Outputs(problem)) {
    const Tensor& tensor = problem.tensors[output];
    if (!IsFloat(tensor.type)) continue;

    const double limit = asked_tolerance > 0 ? asked_tolerance : DefaultTolerance(tensor.type);
    const Tolerance tolerance{.element = limit};
    admission.tolerances[ToleranceKey(unscored, profile, tensor)] = tolerance;
    for (const Case& shape : problem.cases) {
      admission.tolerances[ToleranceKey(shape, profile, tensor)] = tolerance;
    }
  }
  return admission;
}

}  // namespace

absl::StatusOr<Problem> ProblemOf(const v1::Interface& interface) {
  absl::StatusOr<Problem> parsed = ParseInterface(interface);
  if (!parsed.ok()) return WithContext(parsed.status(), "the tensors and shapes");

  Problem problem = *std::move(parsed);
  problem.judged_by_old = true;
  problem.definition = Digest().Add("judged by old").Add(DefinitionDigest(problem)).Hex();

  for (Case& shape : problem.cases) {
    RETURN_IF_ERROR(CheckSize(problem, shape));
    shape.bytes = static_cast<double>(TensorBytes(shape));
  }

  problem.admission = MakeAdmission(problem, interface.tolerance());
  problem.digest = ScoreDigest(problem, /*salt=*/"");
  return problem;
}

}  // namespace kernseal
