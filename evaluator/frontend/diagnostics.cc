#include "evaluator/frontend/diagnostics.h"

#include <algorithm>
#include <map>
#include <optional>
#include <set>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "base/text.h"
#include "evaluator/frontend/launch_list.h"
#include "evaluator/problem/source_text.h"

namespace kernseal {
namespace {

constexpr size_t kErrorsShown = 5;
// The name that NVRTC gives to the text in which it looks kernels up.
constexpr char kLookupFile[] = "__nv_name_map";
constexpr char kNoHostCode[] =
    "A file with a plan has no host code. Launch the kernels in the plan, or drop it and launch them in a host "
    "function "
    "called `solution`.";

// An error with the lines that follow it.
struct Diagnostic {
  std::string file;
  int line = 0;
  std::string message;
  std::string text;
};

std::optional<Diagnostic> ParseError(const std::string& line) {
  for (const absl::string_view mark : {"): error", "): catastrophic error"}) {
    const size_t close = line.find(std::string(mark));
    const size_t open = line.rfind('(', close);
    const size_t colon = line.find(": ", close + mark.size());
    Diagnostic error;
    if (close == std::string::npos || open == std::string::npos || colon == std::string::npos ||
        !absl::SimpleAtoi(line.substr(open + 1, close - open - 1), &error.line)) {
      continue;
    }
    error.file = line.substr(0, open);
    error.message = line.substr(colon + 2);
    return error;
  }
  // g++ writes "file:line:column: error: message".
  for (const absl::string_view mark : {": error: ", ": fatal error: "}) {
    const size_t at = line.find(std::string(mark));
    const std::vector<std::string> place = absl::StrSplit(line.substr(0, at), ':');
    Diagnostic error;
    if (at == std::string::npos || place.size() < 2 || !absl::SimpleAtoi(place[1], &error.line)) continue;
    error.file = place[0];
    error.message = line.substr(at + mark.size());
    // Its own words would say whether the file exists.
    if (const size_t end = error.message.rfind(": "); mark == ": fatal error: " && end != std::string::npos)
      error.message = absl::StrCat("cannot open source file \"", error.message.substr(0, end), "\"");
    return error;
  }
  if (line.starts_with("ptxas") && (absl::StrContains(line, "error") || absl::StrContains(line, "fatal"))) {
    return Diagnostic{.message = line};
  }
  return std::nullopt;
}

std::vector<Diagnostic> ParseErrors(const std::string& log) {
  std::vector<Diagnostic> errors;
  bool inside = false;
  for (const absl::string_view line : absl::StrSplit(log, '\n')) {
    if (std::optional<Diagnostic> error = ParseError(std::string(line))) {
      errors.push_back(*std::move(error));
      inside = true;
    }
    inside = inside && !line.empty();
    if (inside) absl::StrAppend(&errors.back().text, line.substr(0, 400), "\n");
  }
  return errors;
}

std::vector<std::string> Tokens(const std::string& source) {
  std::vector<std::string> tokens;
  bool in_word = false;
  for (const char c : WithoutComments(source)) {
    const bool is_word = absl::ascii_isalnum(c) || c == '_';
    if (!absl::ascii_isspace(c)) (in_word && is_word ? tokens.back() : tokens.emplace_back()) += c;
    in_word = is_word;
  }
  return tokens;
}

std::vector<std::string> KernelNames(const wire::FrontEndRequest& request) {
  std::vector<std::string> names;
  for (const wire::Source& file : request.files()) {
    const std::vector<std::string> tokens = Tokens(file.text());
    bool looking = false;
    for (size_t i = 0; i + 1 < tokens.size(); ++i) {
      looking = looking || tokens[i] == "__global__";
      if (looking && tokens[i + 1] == "(" && IsIdentifier(tokens[i]) && !tokens[i].starts_with("__")) {
        names.push_back(tokens[i]);
        looking = false;
      }
    }
  }
  return names;
}

std::string FirstQuoted(const std::string& message) {
  const std::vector<std::string> pieces = absl::StrSplit(message, '"');
  return pieces.size() > 2 ? pieces[1] : "";
}

bool IsTorchHeader(absl::string_view name) {
  return std::ranges::any_of(std::array{"torch/", "ATen/", "c10/", "pybind11/"},
                             [&](const char* prefix) { return absl::StartsWith(name, prefix); });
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
                      numbers.empty() ? "n" : *numbers.begin(), ", 256), 256>>>(", absl::StrJoin(arguments, ", "),
                      ")\n*/");
}

std::string TorchAdvice(const wire::FrontEndRequest& request) {
  return absl::StrCat(
      "PyTorch's headers, such as torch/extension.h, cannot be used. Keep the __global__ kernels, and "
      "launch them on plain pointers, in a host function called `solution` or in a plan like this:",
      ExamplePlan(request));
}

std::string SpellingHint(const wire::FrontEndRequest& request, const std::string& name) {
  std::set<std::string> words = {"threadIdx",     "blockIdx",         "blockDim",        "gridDim",
                                 "__syncthreads", "__shfl_down_sync", "__shfl_xor_sync", "__shfl_sync",
                                 "atomicAdd",     "INFINITY",         "make_float4",     "fmaxf"};
  for (const wire::Source& file : request.files()) {
    for (std::string& token : Tokens(file.text())) {
      if (IsIdentifier(token) && words.size() < 10000) words.insert(std::move(token));
    }
  }
  return Suggestion(name, {words.begin(), words.end()});
}

std::string Advise(const wire::FrontEndRequest& request, const Diagnostic& error) {
  const std::string name = FirstQuoted(error.message);
  if (absl::StrContains(error.message, "open source file")) {
    if (IsTorchHeader(name)) return TorchAdvice(request);
    // The compiler's own words would say whether the file exists.
    return absl::StrCat("cannot include \"", name, "\": a submission can include only its own files, the CUDA ",
                        "toolkit's device headers and the small standard headers");
  }
  if (absl::StrContains(error.text, "<<<")) return absl::StrCat("a kernel is launched outside the plan. ", kNoHostCode);
  if (absl::StrContains(error.text, "```")) return "this is a Markdown code fence; submit only the code inside it";
  if (!absl::EndsWith(error.message, "is undefined")) return error.message;
  if (name.starts_with("cuda")) return absl::StrCat(error.message, ". ", kNoHostCode);
  if (absl::StrContains(name, "bfloat16")) return error.message + ". Add: #include <cuda_bf16.h>";
  if (absl::StrContains(name, "half")) return error.message + ". Add: #include <cuda_fp16.h>";
  return error.message + "." + SpellingHint(request, name);
}

wire::Fault ExplainLookup(const wire::FrontEndRequest& request, const Diagnostic& error,
                          const std::vector<KernelUse>& kernels) {
  const auto squeeze = [](absl::string_view text) { return absl::StrReplaceAll(text, {{" ", ""}}); };
  const std::string text = squeeze(error.text);
  const auto use = std::ranges::find_if(kernels, [&](const KernelUse& kernel) {
    const std::string expression = squeeze(kernel.expression);
    return absl::StrContains(text, "name" + expression + "\n") || absl::StrContains(text, "(&" + expression + "))");
  });
  const KernelUse kernel = use != kernels.end() ? *use : KernelUse{"a kernel", kernels.empty() ? 0 : kernels[0].line};
  const std::vector<std::string> names = KernelNames(request);
  const std::string qualified = kernel.expression.substr(0, kernel.expression.find('<'));
  const std::string name = qualified.substr(qualified.rfind(':') + 1);
  std::string message = absl::StrCat("cannot launch ", kernel.expression, ": ", error.message, ".");
  if (std::ranges::count(names, name) == 0 && use != kernels.end()) {
    const std::string hint = Suggestion(name, names);
    message = absl::StrCat("there is no __global__ function '", name, "'.",
                           hint.empty() && !names.empty() ? " The kernels are: " + absl::StrJoin(names, ", ") : hint);
  } else if (const std::string other = FirstQuoted(error.message);
             other != name && absl::EndsWith(error.message, "undefined")) {
    message += SpellingHint(request, other);
  } else {
    message += " The plan must give a kernel's namespace and template arguments, and its name must not be overloaded.";
  }
  wire::Fault fault = MakeFault(v1::INVALID_PLAN, message);
  fault.set_line(kernel.line);
  return fault;
}

wire::Fault Unexplained(const std::string& log) {
  wire::Fault fault = MakeFault(v1::COMPILE_ERROR, "the compiler failed");
  fault.set_log(Printable(log));
  return fault;
}

wire::Fault Summarize(const std::string& message, const std::string& main, std::vector<Diagnostic> errors) {
  wire::Fault fault = MakeFault(v1::COMPILE_ERROR, message);
  fault.set_file(errors[0].file.empty() ? main : Printable(errors[0].file, 256));
  fault.set_line(errors[0].line);
  std::erase_if(errors, [](const Diagnostic& error) { return absl::StrContains(error.message, "open source file"); });
  std::string shown;
  for (size_t i = 0; i < std::min(errors.size(), kErrorsShown); ++i) shown += errors[i].text;
  if (errors.size() > kErrorsShown) absl::StrAppend(&shown, "and ", errors.size() - kErrorsShown, " more errors\n");
  fault.set_log(Printable(shown));
  return fault;
}

// Gives the fault the place of a name, if the code has it on only one line.
wire::Fault Locate(const std::vector<wire::Source>& files, const std::string& name, wire::Fault fault) {
  std::vector<std::pair<std::string, int>> places;
  for (const wire::Source& file : files) {
    const std::string code = WithoutComments(file.text());
    int number = 0;
    for (const absl::string_view line : absl::StrSplit(code, '\n')) {
      ++number;
      if (!name.empty() && places.size() < 2 && absl::StrContains(line, name)) places.emplace_back(file.name(), number);
    }
  }
  fault.set_file(places.size() == 1 ? places[0].first : "");
  fault.set_line(places.size() == 1 ? places[0].second : 0);
  return fault;
}

}  // namespace

wire::Fault ExplainMissingPlan(const wire::FrontEndRequest& request) {
  std::string message =
      "there is no plan, and no host function called `solution`. Add that function, or a block comment that begins "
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

wire::Fault ExplainLog(const wire::FrontEndRequest& request, const wire::Source& main, const std::string& log,
                       const std::vector<KernelUse>& kernels) {
  std::vector<Diagnostic> errors = ParseErrors(log);
  if (errors.empty()) return Unexplained(log);
  // An error in the source also makes the look-up of its kernels fail, so that one is the cause.
  const auto lookups = std::ranges::stable_partition(errors, [](const Diagnostic& e) { return e.file != kLookupFile; });
  if (lookups.begin() == errors.begin()) {
    wire::Fault fault = ExplainLookup(request, errors[0], kernels);
    fault.set_file(main.name());
    return fault;
  }
  errors.erase(lookups.begin(), lookups.end());
  return Summarize(Advise(request, errors[0]), main.name(), errors);
}

wire::Fault ExplainNvccLog(const std::vector<wire::Source>& files, const std::string& unit, const std::string& log) {
  const std::vector<Diagnostic> errors = ParseErrors(log);
  // The assembler's own words would say whether a file that it could not embed exists.
  if (absl::StrContains(log, "Assembler messages"))
    return MakeFault(v1::COMPILE_ERROR, "the host code has inline assembly that does not assemble");
  if (errors.empty()) return Unexplained(log);
  wire::FrontEndRequest request;
  request.mutable_files()->Assign(files.begin(), files.end());
  const Diagnostic& error = errors[0];
  const std::string name = FirstQuoted(error.message);
  if (error.file == unit)
    return MakeFault(v1::INVALID_PLAN, "`solution` and `prepare` can only be the names of functions");
  std::string message = error.message;
  if (absl::StrContains(message, "open source file")) {
    message = IsTorchHeader(name) ? "PyTorch's headers cannot be used: `solution` takes plain pointers"
                                  : absl::StrCat("cannot include \"", name,
                                                 "\": a submission can include only its own "
                                                 "files, the CUDA toolkit's, the operator's and the standard headers");
  } else if (absl::EndsWith(message, "is undefined")) {
    message += "." + SpellingHint(request, name);
  }
  return Summarize(message, files[0].name(), errors);
}

wire::Fault ExplainRecording(const std::vector<wire::Source>& files, wire::Fault fault, const std::string& output) {
  constexpr absl::string_view kUndefined = "undefined symbol: ";
  std::string call = fault.log();
  fault.set_log(output);
  if (const size_t at = output.rfind(std::string(kUndefined));
      fault.outcome() == v1::RUNTIME_ERROR && at != std::string::npos) {
    const std::string rest = output.substr(at + kUndefined.size(), 200);
    call = std::string(absl::StripSuffix(rest.substr(0, rest.find('\n')), "_v2"));
    fault = MakeFault(v1::FORBIDDEN, absl::StrCat("the launcher calls ", call,
                                                  ", which is neither in the submission nor "
                                                  "a call that can be recorded. It may launch only its own kernels, "
                                                  "and no library's"));
  }
  return Locate(files, call, std::move(fault));
}

}  // namespace kernseal
