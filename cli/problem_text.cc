#include "cli/problem_text.h"

#include <algorithm>
#include <map>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "evaluator/problem/architecture.h"
#include "evaluator/problem/operators.h"
#include "proto/values.h"

namespace kernseal {
namespace {

constexpr char kAboutPlans[] =
    "One CUDA file with device code only. Its plan, the comment that begins with `kernseal`, "
    "launches the kernels.\n"
    "A plan has `kernel<<<grid, block, shared_bytes>>>(arguments)`, `let name = expression`, "
    "`scratch name: f32[length]`,\n"
    "`zero name` and `if condition { } else { }`, over the names above, `sm_count`, `min`, `max` "
    "and `cdiv`.\n"
    "Outputs and scratch start as garbage.";

constexpr char kAboutLaunchers[] =
    "In place of a plan, the file may have an ordinary host function that launches its kernels. "
    "It runs once for each\n"
    "case, before any data exists, and may call no library:";

constexpr char kAboutPrepare[] =
    "`prepare` is optional and untimed. It may repack the weights into memory from cudaMalloc, "
    "for `solution` to use.";

constexpr char kAboutModules[] =
    "A Python file with a module that launches only Triton kernels will do too.";

// Such as "f32 a[m, n]".
std::string TensorDeclaration(const v1::Problem::Tensor& tensor) {
  const std::string shape = absl::StrJoin(tensor.shape(), ", ");
  return absl::StrCat(tensor.type(), " ", tensor.name(), "[", shape, "]");
}

std::string CodeBlock(const std::string& source) { return "```cuda\n" + source + "```\n"; }

std::string TensorsText(const v1::Problem& problem) {
  std::string text = "Tensors, row-major:\n";
  for (const v1::Problem::Tensor& tensor : problem.tensors()) {
    absl::StrAppend(&text, "- `", TensorDeclaration(tensor), "`: ", tensor.role());
    if (tensor.weight()) text += ", a weight";
    if (tensor.hot()) text += ", in L2 at the start";
    text += "\n";
  }
  return text;
}

const char* DimensionsHeading(const v1::Problem& problem) {
  if (problem.listed_cases_only()) return "Dimensions, which take the values of the cases below:";
  return "Dimensions. The kernel must be right over the whole range, from which some cases are "
         "drawn at random:";
}

std::string DimensionsText(const v1::Problem& problem) {
  std::string text;
  if (!problem.dimensions().empty()) absl::StrAppend(&text, "\n", DimensionsHeading(problem), "\n");

  for (const v1::Problem::Dimension& dimension : problem.dimensions()) {
    const std::string range = absl::StrCat(dimension.min(), " to ", dimension.max());
    absl::StrAppend(&text, "- `", dimension.name(), "`: ", range);
    if (dimension.multiple_of() > 1) {
      absl::StrAppend(&text, ", a multiple of ", dimension.multiple_of());
    }
    text += "\n";
  }

  if (!problem.requirement().empty()) {
    absl::StrAppend(&text, "- always `", problem.requirement(), "`\n");
  }
  if (!problem.needs().empty()) {
    absl::StrAppend(&text, "\nIt is judged only on ", DescribeNeed(problem.needs()), ".\n");
  }
  return text;
}

std::string ScalarsText(const v1::Problem& problem) {
  // A Protobuf map has no order.
  const std::map<std::string, double> scalars(problem.scalars().begin(), problem.scalars().end());
  if (scalars.empty()) return "";

  const std::string values = absl::StrJoin(scalars, ", ", absl::PairFormatter(" = "));
  return absl::StrCat("\nScalars, which a case may change: ", values, "\n");
}

const char* MarkOf(const v1::Problem::Case& listed) {
  if (listed.emulation_only()) return " (only where there is no GPU)";
  return listed.scored() ? " (scored)" : "";
}

std::string CasesText(const v1::Problem& problem) {
  std::string text =
      absl::StrCat("\nCases. The scored ones are timed against ", problem.baseline(), ":\n");
  for (const v1::Problem::Case& listed : problem.cases()) {
    const bool has_shape = !listed.dimensions().empty();
    const std::string label = has_shape ? ShapeText(listed.dimensions()) : listed.name();
    absl::StrAppend(&text, "- ", label, MarkOf(listed), "\n");
  }

  const std::string profiles = absl::StrJoin(problem.profiles(), ", ");
  absl::StrAppend(&text, "\nEvery launch gets new inputs, from the profiles ", profiles);
  absl::StrAppend(&text, ", and is checked. ", problem.rule(), "\n");
  return text;
}

std::string LauncherText(const v1::Problem& problem) {
  std::string text = absl::StrCat("\n", kAboutLaunchers, "\n\n", CodeBlock(problem.launcher()));
  if (!problem.skeleton().empty()) {
    absl::StrAppend(&text, "\nThis skeleton is yours to fill in:\n\n",
                    CodeBlock(problem.skeleton()));
  }

  const bool has_weights = std::ranges::any_of(problem.tensors(), &v1::Problem::Tensor::weight);
  if (has_weights) absl::StrAppend(&text, "\n", kAboutPrepare, "\n");
  return text;
}

bool Offers(const v1::Problem& problem, const std::string& language) {
  return std::ranges::count(problem.missing_languages(), language) == 0;
}

std::string PythonText(const v1::Problem& problem) {
  std::string text;
  if (!problem.module_call().empty()) {
    absl::StrAppend(&text, "\n", kAboutModules);
    absl::StrAppend(&text, " It is called as `", problem.module_call(), "`.\n");
  }
  if (!problem.function_call().empty()) {
    absl::StrAppend(&text, "\nOr write a Python function, which is called as `",
                    problem.function_call(), "`.\n");
  }

  text += "\nIn Python, kernels may be Triton's";
  if (Offers(problem, "load_inline")) text += ", or CUDA through `load_inline`";
  absl::StrAppend(&text, ". ", DescribeLibraries(problem.libraries()), "\n");
  return text;
}

std::string SubmissionText(const v1::Problem& problem) {
  std::string text = kAboutPlans;
  if (problem.starter().empty()) {
    text += "\n";
  } else {
    absl::StrAppend(&text, " This starter is correct:\n\n", CodeBlock(problem.starter()));
  }

  if (Offers(problem, "cuda")) text += LauncherText(problem);
  if (Offers(problem, "triton")) text += PythonText(problem);
  return text;
}

}  // namespace

std::string Signature(const v1::Problem& problem) {
  std::vector<std::string> inputs;
  std::vector<std::string> outputs;
  for (const v1::Problem::Tensor& tensor : problem.tensors()) {
    if (tensor.role() != "output") inputs.push_back(TensorDeclaration(tensor));
    if (tensor.role() != "input") outputs.push_back(TensorDeclaration(tensor));
  }

  return absl::StrCat(absl::StrJoin(inputs, ", "), " -> ", absl::StrJoin(outputs, ", "));
}

std::string ProblemText(const v1::Problem& problem) {
  std::string text = absl::StrCat("# ", problem.name(), ": ", problem.title(), "\n\n");
  text += problem.statement();

  text += "\n## Interface\n\n";
  text += TensorsText(problem);
  text += DimensionsText(problem);
  text += ScalarsText(problem);
  text += CasesText(problem);

  text += "\n## Submission\n\n";
  text += SubmissionText(problem);
  return text;
}

}  // namespace kernseal
