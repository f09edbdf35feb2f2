#include "evaluator/problem/interface.h"

#include <algorithm>
#include <set>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "base/crypto.h"
#include "base/limits.h"
#include "base/text.h"
#include "evaluator/problem/admission_file.h"
#include "evaluator/problem/digest.h"
#include "evaluator/problem/type_names.h"

namespace kernseal {
namespace {

struct Declared {
  std::string name;
  std::string role;
  DataType type = DataType::kF32;
  std::vector<std::string> shape;
  std::vector<std::string> range;
};

std::string Trimmed(absl::string_view text) {
  return std::string(absl::StripAsciiWhitespace(text));
}

// At the commas that lie in no brackets.
std::vector<std::string> Items(absl::string_view text) {
  std::vector<std::string> items(1);
  int depth = 0;
  for (const char c : text) {
    depth += (c == '[' || c == '(') - (c == ']' || c == ')');
    c == ',' && depth == 0 ? items.emplace_back() : items.back() += c;
  }
  for (std::string& item : items) item = Trimmed(item);
  return items;
}

absl::StatusOr<Declared> ReadTensor(const std::string& text, const std::string& role) {
  const size_t open = text.find('[');
  const size_t close = text.find(']');
  const std::string head = Trimmed(text.substr(0, open));
  const size_t space = head.rfind(' ');
  if (open > close || close == std::string::npos || space == std::string::npos)
    return Invalid("'", text, "' must be TYPE NAME[LENGTH, ...], such as f32 x[rows, cols]");
  Declared tensor{.name = head.substr(space + 1),
                  .role = role,
                  .shape = Items(text.substr(open + 1, close - open - 1))};
  ASSIGN_OR_RETURN(tensor.type, ParseDataType(head.substr(0, space)));
  const std::string rest = Trimmed(text.substr(close + 1));
  if (rest.starts_with("in ")) tensor.range = absl::StrSplit(rest.substr(3), "..");
  const bool needs_range = !IsFloat(tensor.type) && role == "input";
  if (needs_range && tensor.range.size() != 2)
    return Invalid("the integer input ", tensor.name, " needs the range of its values, such as '",
                   text.substr(0, close + 1), " in 0..100'");
  if (!needs_range && !rest.empty()) return Invalid("'", rest, "' cannot follow ", tensor.name);
  return tensor;
}

absl::StatusOr<std::vector<Declared>> ReadTensors(const std::string& text) {
  const std::vector<std::string> sides = absl::StrSplit(text, "->");
  if (sides.size() != 2)
    return Invalid("they must be INPUTS -> OUTPUTS, such as: f32 x[n] -> f32 y[n]");
  std::vector<Declared> tensors;
  for (const std::string& item : Items(sides[0])) {
    ASSIGN_OR_RETURN(tensors.emplace_back(), ReadTensor(item, "input"));
  }
  for (const std::string& item : Items(sides[1])) {
    ASSIGN_OR_RETURN(const Declared output, ReadTensor(item, "output"));
    const auto input = std::ranges::find(tensors, output.name, &Declared::name);
    if (input == tensors.end() || input->role != "input") {
      tensors.push_back(output);
    } else if (input->type == output.type && input->shape == output.shape) {
      input->role = "inout";
    } else {
      return Invalid(output.name, " has another type or shape as an output");
    }
  }
  return tensors;
}

std::string TomlOf(const std::vector<Declared>& tensors) {
  const auto list = [](const std::vector<std::string>& texts) {
    return "['" + absl::StrJoin(texts, "', '") + "']";
  };
  std::string toml;
  for (const Declared& tensor : tensors) {
    absl::StrAppend(&toml, "[[tensors]]\nname = '", tensor.name, "'\nrole = '", tensor.role,
                    "'\ntype = '", NameOf(tensor.type), "'\nshape = ", list(tensor.shape), "\n");
    if (!tensor.range.empty()) absl::StrAppend(&toml, "range = ", list(tensor.range), "\n");
  }
  return toml;
}

// The first shape gives the dimensions their order.
absl::StatusOr<std::string> TomlOfShapes(const v1::Interface& interface) {
  std::string toml;
  for (int i = 0; i < interface.shapes_size(); ++i) {
    std::string values;
    std::set<std::string> names;
    for (const absl::string_view item :
         absl::StrSplit(interface.shapes(i), ',', absl::SkipWhitespace())) {
      const std::pair<std::string, std::string> sides =
          absl::StrSplit(item, absl::MaxSplits('=', 1));
      const std::string name = Trimmed(sides.first);
      int32_t value = 0;
      if (!IsIdentifier(name) || !absl::SimpleAtoi(sides.second, &value) ||
          !names.insert(name).second)
        return Invalid("'", interface.shapes(i),
                       "' must give each dimension once, such as rows=4096, cols=1024");
      if (i == 0)
        absl::StrAppend(&toml, "[[dimensions]]\nname = '", name, "'\nmax = ", INT32_MAX, "\n");
      absl::StrAppend(&values, name, " = ", value, "\n");
    }
    absl::StrAppend(&toml, "[[cases]]\nname = 'shape-", i + 1, "'\nscored = true\n", values);
  }
  return toml;
}

// Both sides round to the output's type, and may add in another order.
double DefaultTolerance(DataType type) {
  if (type == DataType::kF64) return 1e-9;
  return type == DataType::kF32 ? 1e-4 : 4.0 / (1 << FormatOf(type).mantissa_bits);
}

absl::Status CheckText(const v1::Interface& interface) {
  if (interface.shapes().empty() || interface.shapes_size() > limits::kInterfaceShapes)
    return Invalid("there must be 1 to ", limits::kInterfaceShapes, " shapes");
  if (!(interface.tolerance() >= 0 && interface.tolerance() < 1))
    return Invalid("the tolerance must be under 1, and not negative");
  const std::string all = interface.tensors() + absl::StrJoin(interface.shapes(), "");
  if (all.size() > limits::kInterfaceTextBytes)
    return Invalid("they are over the limit of ", limits::kInterfaceTextBytes, " bytes");
  const auto plain = [](char c) { return absl::ascii_isprint(c) && c != '\''; };
  return std::ranges::all_of(all, plain)
             ? absl::OkStatus()
             : Invalid("they must be one line of ASCII, without quotes");
}

absl::StatusOr<Problem> Parse(const v1::Interface& interface) {
  RETURN_IF_ERROR(CheckText(interface));
  ASSIGN_OR_RETURN(const std::vector<Declared> tensors, ReadTensors(interface.tensors()));
  ASSIGN_OR_RETURN(const std::string shapes, TomlOfShapes(interface));
  absl::StatusOr<Problem> problem = ParseDefinition(
      kUnnamedProblem,
      absl::StrCat(
          "format = 1\ntitle = 'A comparison'\nprecision = 'fp32'\nbytes = '1'\nflops = '0'\n"
          "drawn_cases = 0\n[profiles.zero_mean]\n",
          TomlOf(tensors), shapes));
  if (problem.ok()) return problem;
  // The place is in a file that the caller never saw.
  const std::string message = Message(problem.status());
  return Invalid(message.starts_with("problem.toml") ? message.substr(message.find(": ") + 2)
                                                     : message);
}

}  // namespace

absl::StatusOr<Problem> ProblemOf(const v1::Interface& interface) {
  absl::StatusOr<Problem> parsed = Parse(interface);
  RETURN_IF_ERROR(WithContext(parsed.status(), "the tensors and shapes"));
  Problem problem = *std::move(parsed);
  problem.judged_by_old = true;
  problem.definition = Digest().Add("judged by old").Add(DefinitionDigest(problem)).Hex();
  Admission& admission = problem.admission.emplace(Admission{problem.definition});
  for (Case& shape : problem.cases) {
    int64_t bytes = 0;
    for (const Extent& extent : shape.extents) bytes += extent.bytes;
    if (bytes > limits::kInterfaceBytes)
      return Invalid("the tensors of ", shape.name, " are over the limit of ",
                     SizeText(limits::kInterfaceBytes));
    shape.bytes = static_cast<double>(bytes);
    int64_t elements = 0;
    for (const size_t output : Outputs(problem)) {
      elements += shape.extents[output].elements;
      if (elements > limits::kInterfaceOutputElements)
        return Invalid("the outputs of ", shape.name, " have more than 2^28 elements");
      const Tensor& tensor = problem.tensors[output];
      if (!IsFloat(tensor.type)) continue;
      const Tolerance tolerance{interface.tolerance() > 0 ? interface.tolerance()
                                                          : DefaultTolerance(tensor.type)};
      for (const Case& keyed : {shape, Case{}})
        admission.tolerances[ToleranceKey(keyed, problem.profiles[0], tensor)] = tolerance;
    }
  }
  problem.digest = ScoreDigest(problem, "");
  return problem;
}

}  // namespace kernseal
