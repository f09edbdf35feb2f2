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
    "A file with a plan has no host code. Launch the kernels in the plan, "
    "or drop it and launch them in a host function called `solution`.";

constexpr char kNoPlan[] =
    "there is no plan, and no host function called `solution`. Add that function, "
    "or a block comment that begins with the word 'kernseal' and says what to launch:";

constexpr char kNoTorchHeaders[] =
    "PyTorch's headers, such as torch/extension.h, cannot be used without a PYBIND11_MODULE that "
    "binds one function, or a Python file that loads the extension. Add either of those. Or keep "
    "the __global__ kernels, and launch them on plain pointers, in a host function called "
    "`solution` or in a plan like this:";

constexpr char kHowToNameAKernel[] =
    " The plan must give a kernel's namespace and template arguments, "
    "and its name must not be overloaded.";

std::vector<wire::Source> FilesOf(const wire::FrontEndRequest& request) {
  return {request.files().begin(), request.files().end()};
}

// A guess from the text alone: after each __global__, the first name before a parenthesis.
std::vector<std::string> KernelNames(const wire::FrontEndRequest& request) {
  std::vector<std::string> names;
  for (const wire::Source& file : request.files()) {
    const std::vector<std::string> tokens = Tokens(file.text());
    bool after_global = false;
    for (size_t i = 0; i + 1 < tokens.size(); ++i) {
      const std::string& token = tokens[i];
      if (token == "__global__") after_global = true;

      // An attribute, such as __launch_bounds__, has a parenthesis too.
      const bool is_name = IsIdentifier(token) && !token.starts_with("__");
      if (after_global && is_name && tokens[i + 1] == "(") {
        names.push_back(token);
        after_global = false;
      }
    }
  }
  return names;
}

// A plan that launches the submission's first kernel on the problem's tensors and dimensions.
std::string ExamplePlan(const wire::FrontEndRequest& request) {
  std::vector<std::string> arguments;
  std::set<std::string> dimensions;  // Sorted, since a Protobuf map has no order.
  if (request.scopes_size() > 0) {
    const wire::Scope& scope = request.scopes(0);
    for (const auto& tensor : scope.tensors()) arguments.push_back(tensor.name());
    for (const auto& [name, value] : scope.integers()) dimensions.insert(name);
  }
  arguments.insert(arguments.end(), dimensions.begin(), dimensions.end());

  const std::vector<std::string> kernels = KernelNames(request);
  const std::string kernel = kernels.empty() ? "my_kernel" : kernels[0];
  const std::string size = dimensions.empty() ? "n" : *dimensions.begin();
  const std::string launch = absl::StrCat(kernel, "<<<cdiv(", size, ", 256), 256>>>");
  return absl::StrCat("\n/* kernseal\n", launch, "(", absl::StrJoin(arguments, ", "), ")\n*/");
}

std::string TorchAdvice(const wire::FrontEndRequest& request) {
  return kNoTorchHeaders + ExamplePlan(request);
}

bool IsTorchExtension(const wire::Source& file) {
  return absl::StrContains(WithoutComments(file.text()), "torch/extension.h");
}

std::string AdviseOnInclude(const wire::FrontEndRequest& request, const std::string& header) {
  if (IsTorchHeader(header)) return TorchAdvice(request);

  // The compiler's own words would say whether the file exists.
  return absl::StrCat("cannot include \"", header,
                      "\": a submission can include only its own files, "
                      "the CUDA toolkit's device headers and the small standard headers. "
                      "If it lies in a folder of yours, give that to -I, or to include_folders");
}

std::string AdviseOnUndefined(const wire::FrontEndRequest& request, const std::string& message) {
  const std::string name = FirstQuoted(message);
  if (name.starts_with("cuda")) return absl::StrCat(message, ". ", kNoHostCode);
  if (absl::StrContains(name, "bfloat16")) return message + ". Add: #include <cuda_bf16.h>";
  if (absl::StrContains(name, "half")) return message + ". Add: #include <cuda_fp16.h>";
  return message + "." + SpellingHint(FilesOf(request), name);
}

// The message for an error in the source: the compiler's own, unless the mistake is a common one.
std::string Advise(const wire::FrontEndRequest& request, const Diagnostic& error) {
  if (absl::StrContains(error.message, "open source file")) {
    return AdviseOnInclude(request, FirstQuoted(error.message));
  }
  if (absl::StrContains(error.text, "<<<")) {
    return absl::StrCat("a kernel is launched outside the plan. ", kNoHostCode);
  }
  if (absl::StrContains(error.text, "```")) {
    return "this is a Markdown code fence; submit only the code inside it";
  }
  if (absl::EndsWith(error.message, "is undefined")) {
    return AdviseOnUndefined(request, error.message);
  }

  const std::string include = IncludeHint(FilesOf(request), error.message);
  return include.empty() ? error.message : error.message + "." + include;
}

std::string WithoutSpaces(absl::string_view text) { return absl::StrReplaceAll(text, {{" ", ""}}); }

// The kernel whose look-up the error quotes, or null. Each is looked up twice: by its name, and
// inside the probe of its signature.
const KernelUse* FindQuotedKernel(const Diagnostic& error, const std::vector<KernelUse>& kernels) {
  const std::string text = WithoutSpaces(error.text);
  for (const KernelUse& kernel : kernels) {
    const std::string expression = WithoutSpaces(kernel.expression);
    const bool quotes_name = absl::StrContains(text, "name" + expression + "\n");
    const bool quotes_probe = absl::StrContains(text, "(&" + expression + "))");
    if (quotes_name || quotes_probe) return &kernel;
  }
  return nullptr;
}

// Such as "k" for "ns::k<4>".
std::string BareName(const std::string& expression) {
  const std::string qualified = expression.substr(0, expression.find('<'));
  const size_t colon = qualified.rfind(':');
  return colon == std::string::npos ? qualified : qualified.substr(colon + 1);
}

std::string NoSuchKernel(const std::string& name, const std::vector<std::string>& names) {
  std::string hint = Suggestion(name, names);
  if (hint.empty() && !names.empty()) hint = " The kernels are: " + absl::StrJoin(names, ", ");
  return absl::StrCat("there is no __global__ function '", name, "'.", hint);
}

std::string CannotLaunch(const wire::FrontEndRequest& request, const std::string& expression,
                         const Diagnostic& error) {
  const std::string message = absl::StrCat("cannot launch ", expression, ": ", error.message, ".");

  // Such as a misspelt template argument.
  const std::string quoted = FirstQuoted(error.message);
  const bool other_name_is_undefined =
      quoted != BareName(expression) && absl::EndsWith(error.message, "undefined");
  if (other_name_is_undefined) return message + SpellingHint(FilesOf(request), quoted);
  return message + kHowToNameAKernel;
}

wire::Fault InvalidPlanAt(int line, const std::string& message) {
  wire::Fault fault = MakeFault(v1::INVALID_PLAN, message);
  fault.set_line(line);
  return fault;
}

// For an error in looking up one of the plan's kernels.
wire::Fault ExplainLookup(const wire::FrontEndRequest& request, const Diagnostic& error,
                          const std::vector<KernelUse>& kernels) {
  const KernelUse* kernel = FindQuotedKernel(error, kernels);
  if (kernel == nullptr) {
    const int line = kernels.empty() ? 0 : kernels[0].line;
    return InvalidPlanAt(line, CannotLaunch(request, "a kernel", error));
  }

  const std::string name = BareName(kernel->expression);
  const std::vector<std::string> names = KernelNames(request);
  if (std::ranges::count(names, name) == 0) {
    return InvalidPlanAt(kernel->line, NoSuchKernel(name, names));
  }
  return InvalidPlanAt(kernel->line, CannotLaunch(request, kernel->expression, error));
}

}  // namespace

wire::Fault ExplainMissingPlan(const wire::FrontEndRequest& request) {
  wire::Fault fault;
  if (std::ranges::any_of(request.files(), IsTorchExtension)) {
    fault = MakeFault(v1::COMPILE_ERROR, TorchAdvice(request));
  } else {
    fault = MakeFault(v1::INVALID_PLAN, kNoPlan + ExamplePlan(request));
  }

  fault.set_file(request.files(0).name());
  fault.set_line(1);
  return fault;
}

wire::Fault ExplainLog(const wire::FrontEndRequest& request, const wire::Source& main,
                       const std::string& log, const std::vector<KernelUse>& kernels) {
  std::vector<Diagnostic> errors = ParseErrors(log);
  if (errors.empty()) return Unexplained(log);

  const auto is_lookup = [](const Diagnostic& error) { return error.file == kLookupFile; };
  if (std::ranges::all_of(errors, is_lookup)) {
    wire::Fault fault = ExplainLookup(request, errors[0], kernels);
    fault.set_file(main.name());
    return fault;
  }

  // An error in the source also makes the look-up of its kernels fail, so that one is the cause.
  std::erase_if(errors, is_lookup);
  return Summarize(Advise(request, errors[0]), main.name(), errors);
}

}  // namespace kernseal
