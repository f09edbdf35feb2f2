// An interface is turned into the text of a problem.toml, so that it meets every check of a pack.

#include "evaluator/problem/interface.h"

#include <algorithm>
#include <set>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "base/crypto.h"
#include "base/limits.h"
#include "base/text.h"
#include "evaluator/problem/admission_file.h"
#include "evaluator/problem/declarations.h"
#include "evaluator/problem/digest.h"
#include "evaluator/problem/given_inputs.h"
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

// The dimensions of one shape with their values, in the order in which it gives them.
using DeclaredShape = std::vector<std::pair<std::string, int32_t>>;

// Such as "rows=4096, cols=1024".
absl::StatusOr<DeclaredShape> ReadShape(const std::string& text) {
  DeclaredShape shape;
  std::set<std::string> names;
  for (const absl::string_view item : absl::StrSplit(text, ',', absl::SkipWhitespace())) {
    const std::pair<std::string, std::string> sides = absl::StrSplit(item, absl::MaxSplits('=', 1));
    const std::string name(absl::StripAsciiWhitespace(sides.first));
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

// A strided tensor is stored flat, from its first element to its last.
std::vector<std::string> StoredShape(const DeclaredTensor& tensor) {
  if (tensor.strides.empty()) return tensor.shape;

  std::string length = "1";
  for (size_t i = 0; i < tensor.shape.size(); ++i) {
    absl::StrAppend(&length, " + ((", tensor.shape[i], ") - 1) * (", tensor.strides[i], ")");
  }
  return {length};
}

std::string TomlOfTensors(const std::vector<DeclaredTensor>& tensors) {
  std::string toml;
  for (const DeclaredTensor& tensor : tensors) {
    absl::StrAppend(&toml, "[[tensors]]\n");
    absl::StrAppend(&toml, "name = '", tensor.name, "'\n");
    absl::StrAppend(&toml, "role = '", tensor.role, "'\n");
    absl::StrAppend(&toml, "type = '", NameOf(tensor.type), "'\n");
    absl::StrAppend(&toml, "shape = ", TomlList(StoredShape(tensor)), "\n");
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

// Each must be a whole number of at least `least`.
absl::StatusOr<std::vector<int64_t>> EvaluateAll(const std::vector<std::string>& texts,
                                                 int64_t least, const Case& shape) {
  const Names names(shape.dimensions.begin(), shape.dimensions.end());

  std::vector<int64_t> values;
  for (const std::string& text : texts) {
    ASSIGN_OR_RETURN(const Expression expression, Expression::Parse(text));
    ASSIGN_OR_RETURN(const int64_t value, expression.EvaluateInteger(names));
    if (value < least)
      return Invalid("'", text, "' is ", value, " in ", shape.name, ", which is under ", least);
    values.push_back(value);
  }
  return values;
}

absl::Status AddViews(const std::vector<DeclaredTensor>& declared, Case& shape) {
  for (size_t i = 0; i < declared.size(); ++i) {
    if (declared[i].strides.empty()) continue;

    Extent& extent = shape.extents[i];
    ASSIGN_OR_RETURN(extent.view_sizes, EvaluateAll(declared[i].shape, /*least=*/1, shape));
    ASSIGN_OR_RETURN(extent.view_strides, EvaluateAll(declared[i].strides, /*least=*/0, shape));
  }
  return absl::OkStatus();
}

absl::StatusOr<Problem> ParseInterface(const v1::Interface& interface) {
  RETURN_IF_ERROR(CheckInterface(interface));
  std::set<std::string> given;
  for (const v1::Interface::Input& input : interface.inputs()) given.insert(input.tensor());

  ASSIGN_OR_RETURN(const Declarations declared, ReadDeclarations(interface.tensors(), given));
  ASSIGN_OR_RETURN(const std::string shapes_toml, TomlOfShapes(interface));

  const std::string toml = absl::StrCat(kCommonToml, "[scalars]\n", declared.scalars,
                                        TomlOfTensors(declared.tensors), shapes_toml);
  absl::StatusOr<Problem> problem = ParseDefinition(kUnnamedProblem, toml);
  if (!problem.ok()) return Invalid(WithoutPlace(Message(problem.status())));

  problem->scalar_order = declared.scalar_names;
  for (Case& shape : problem->cases) RETURN_IF_ERROR(AddViews(declared.tensors, shape));
  for (const v1::Interface::Input& input : interface.inputs())
    RETURN_IF_ERROR(GiveInput(input, *problem));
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

std::string DefinitionOfComparison(const Problem& problem) {
  Digest digest;
  digest.Add("judged by old").Add(DefinitionDigest(problem));

  // A pack has neither views nor given values, so its digest does not cover them.
  for (size_t i = 0; i < problem.tensors.size(); ++i) {
    const Tensor& tensor = problem.tensors[i];
    for (const Case& shape : problem.cases) {
      const Extent& extent = shape.extents[i];
      if (extent.view_sizes.empty()) continue;
      digest.Add(tensor.name)
          .Add(absl::StrJoin(extent.view_sizes, ","))
          .Add(absl::StrJoin(extent.view_strides, ","));
    }
    if (tensor.given != nullptr) digest.Add(tensor.name).Add(*tensor.given);
  }
  return digest.Hex();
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
  problem.definition = DefinitionOfComparison(problem);

  for (Case& shape : problem.cases) {
    RETURN_IF_ERROR(CheckSize(problem, shape));
    shape.bytes = static_cast<double>(TensorBytes(shape));
  }

  problem.admission = MakeAdmission(problem, interface.tolerance());
  problem.digest = ScoreDigest(problem, /*salt=*/"");
  return problem;
}

}  // namespace kernseal
