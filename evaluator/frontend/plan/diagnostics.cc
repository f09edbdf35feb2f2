#include "evaluator/frontend/plan/diagnostics.h"

#include <algorithm>
#include <set>

#include "absl/strings/match.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "base/text.h"
#include "evaluator/frontend/toolchain/compiler_log.h"
#include "evaluator/launch/fault.h"
#include "evaluator/problem/source_text.h"

namespace kernseal {
namespace {

// The name that NVRTC gives to the text in which it looks kernels up.
constexpr char kLookupFile[] = "__nv_name_map";
constexpr char kNoHostCode[] =
    "A file with a plan has no host code. Launch the kernels in the plan, or drop it and launch "
    "them in a host "
    "function "
    "called `solution`.";

std::vector<wire::Source> FilesOf(const wire::FrontEndRequest& request) {
  return {request.files().begin(), request.files().end()};
}

std::vector<std::string> KernelNames(const wire::FrontEndRequest& request) {
  std::vector<std::string> names;
  for (const wire::Source& file : request.files()) {
    const std::vector<std::string> tokens = Tokens(file.text());
    bool looking = false;
    for (size_t i = 0; i + 1 < tokens.size(); ++i) {
      looking = looking || tokens[i] == "__global__";
      if (looking && tokens[i + 1] == "(" && IsIdentifier(tokens[i]) &&
          !tokens[i].starts_with("__")) {
        names.push_back(tokens[i]);
        looking = false;
      }
    }
  }
  return names;
}

std::string ExamplePlan(const wire::FrontEndRequest& request) {
  std::vector<std::string> arguments;
  std::set<std::string> numbers;
  if (request.scopes_size() > 0) {
    for (const auto& tensor : request.scopes(0).tensors()) arguments.push_back(tensor.name());
    for (const auto& [name, value] : request.scopes(0).integers()) numbers.insert(name);
  }
  arguments.insert(arguments.end(), numbers.begin(), numbers.end());
  const std::vector<std::string> kernels = KernelNames(request);
  return absl::StrCat("\n/* kernseal\n", kernels.empty() ? "my_kernel" : kernels[0], "<<<cdiv(",
                      numbers.empty() ? "n" : *numbers.begin(), ", 256), 256>>>(",
                      absl::StrJoin(arguments, ", "), ")\n*/");
}

std::string TorchAdvice(const wire::FrontEndRequest& request) {
  return absl::StrCat(
      "PyTorch's headers, such as torch/extension.h, cannot be used. Keep the __global__ kernels, "
      "and "
      "launch them on plain pointers, in a host function called `solution` or in a plan like this:",
      ExamplePlan(request));
}

std::string Advise(const wire::FrontEndRequest& request, const Diagnostic& error) {
  const std::string name = FirstQuoted(error.message);
  if (absl::StrContains(error.message, "open source file")) {
    if (IsTorchHeader(name)) return TorchAdvice(request);
    // The compiler's own words would say whether the file exists.
    return absl::StrCat("cannot include \"", name,
                        "\": a submission can include only its own files, the CUDA ",
                        "toolkit's device headers and the small standard headers");
  }
  if (absl::StrContains(error.text, "<<<"))
    return absl::StrCat("a kernel is launched outside the plan. ", kNoHostCode);
  if (absl::StrContains(error.text, "```"))
    return "this is a Markdown code fence; submit only the code inside it";
  if (!absl::EndsWith(error.message, "is undefined")) return error.message;
  if (name.starts_with("cuda")) return absl::StrCat(error.message, ". ", kNoHostCode);
  if (absl::StrContains(name, "bfloat16")) return error.message + ". Add: #include <cuda_bf16.h>";
  if (absl::StrContains(name, "half")) return error.message + ". Add: #include <cuda_fp16.h>";
  return error.message + "." + SpellingHint(FilesOf(request), name);
}

wire::Fault ExplainLookup(const wire::FrontEndRequest& request, const Diagnostic& error,
                          const std::vector<KernelUse>& kernels) {
  const auto squeeze = [](absl::string_view text) {
    return absl::StrReplaceAll(text, {{" ", ""}});
  };
  const std::string text = squeeze(error.text);
  const auto use = std::ranges::find_if(kernels, [&](const KernelUse& kernel) {
    const std::string expression = squeeze(kernel.expression);
    return absl::StrContains(text, "name" + expression + "\n") ||
           absl::StrContains(text, "(&" + expression + "))");
  });
  const KernelUse kernel =
      use != kernels.end() ? *use : KernelUse{"a kernel", kernels.empty() ? 0 : kernels[0].line};
  const std::vector<std::string> names = KernelNames(request);
  const std::string qualified = kernel.expression.substr(0, kernel.expression.find('<'));
  const std::string name = qualified.substr(qualified.rfind(':') + 1);
  std::string message = absl::StrCat("cannot launch ", kernel.expression, ": ", error.message, ".");
  if (std::ranges::count(names, name) == 0 && use != kernels.end()) {
    const std::string hint = Suggestion(name, names);
    message = absl::StrCat(
        "there is no __global__ function '", name, "'.",
        hint.empty() && !names.empty() ? " The kernels are: " + absl::StrJoin(names, ", ") : hint);
  } else if (const std::string other = FirstQuoted(error.message);
             other != name && absl::EndsWith(error.message, "undefined")) {
    message += SpellingHint(FilesOf(request), other);
  } else {
    message +=
        " The plan must give a kernel's namespace and template arguments, and its name must not be "
        "overloaded.";
  }
  wire::Fault fault = MakeFault(v1::INVALID_PLAN, message);
  fault.set_line(kernel.line);
  return fault;
}

}  // namespace

wire::Fault ExplainMissingPlan(const wire::FrontEndRequest& request) {
  std::string message =
      "there is no plan, and no host function called `solution`. Add that function, or a block "
      "comment that begins "
      "with "
      "the word 'kernseal' and says what to launch:";
  message += ExamplePlan(request);
  v1::Outcome outcome = v1::INVALID_PLAN;
  for (const wire::Source& file : request.files()) {
    if (absl::StrContains(WithoutComments(file.text()), "torch/extension.h")) {
      message = TorchAdvice(request);
      outcome = v1::COMPILE_ERROR;
    }
  }
  wire::Fault fault = MakeFault(outcome, message);
  fault.set_file(request.files(0).name());
  fault.set_line(1);
  return fault;
}

wire::Fault ExplainLog(const wire::FrontEndRequest& request, const wire::Source& main,
                       const std::string& log, const std::vector<KernelUse>& kernels) {
  std::vector<Diagnostic> errors = ParseErrors(log);
  if (errors.empty()) return Unexplained(log);
  // An error in the source also makes the look-up of its kernels fail, so that one is the cause.
  const auto lookups = std::ranges::stable_partition(
      errors, [](const Diagnostic& e) { return e.file != kLookupFile; });
  if (lookups.begin() == errors.begin()) {
    wire::Fault fault = ExplainLookup(request, errors[0], kernels);
    fault.set_file(main.name());
    return fault;
  }
  errors.erase(lookups.begin(), lookups.end());
  return Summarize(Advise(request, errors[0]), main.name(), errors);
}

}  // namespace kernseal
