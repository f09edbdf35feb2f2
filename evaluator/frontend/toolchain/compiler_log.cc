#include "evaluator/frontend/toolchain/compiler_log.h"

#include <algorithm>
#include <optional>
#include <set>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "base/limits.h"
#include "base/text.h"
#include "evaluator/launch/fault.h"
#include "evaluator/problem/source_text.h"

namespace kernseal {
namespace {

constexpr size_t kErrorsShown = 5;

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
    if (at == std::string::npos || place.size() < 2 || !absl::SimpleAtoi(place[1], &error.line))
      continue;
    error.file = place[0];
    error.message = line.substr(at + mark.size());
    // Its own words would say whether the file exists.
    if (const size_t end = error.message.rfind(": ");
        mark == ": fatal error: " && end != std::string::npos)
      error.message =
          absl::StrCat("cannot open source file \"", error.message.substr(0, end), "\"");
    return error;
  }
  if (line.starts_with("ptxas") &&
      (absl::StrContains(line, "error") || absl::StrContains(line, "fatal"))) {
    return Diagnostic{.message = line};
  }
  return std::nullopt;
}

}  // namespace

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

std::string FirstQuoted(const std::string& message) {
  const std::vector<std::string> pieces = absl::StrSplit(message, '"');
  return pieces.size() > 2 ? pieces[1] : "";
}

bool IsTorchHeader(absl::string_view name) {
  return std::ranges::any_of(std::array{"torch/", "ATen/", "c10/", "pybind11/"},
                             [&](const char* prefix) { return absl::StartsWith(name, prefix); });
}

std::string SpellingHint(const std::vector<wire::Source>& files, const std::string& name) {
  std::set<std::string> words = {"threadIdx",       "blockIdx",      "blockDim",
                                 "gridDim",         "__syncthreads", "__shfl_down_sync",
                                 "__shfl_xor_sync", "__shfl_sync",   "atomicAdd",
                                 "INFINITY",        "make_float4",   "fmaxf"};
  for (const wire::Source& file : files) {
    for (std::string& token : Tokens(file.text())) {
      if (IsIdentifier(token) && words.size() < 10000) words.insert(std::move(token));
    }
  }
  return Suggestion(name, {words.begin(), words.end()});
}

wire::Fault Unexplained(const std::string& log) {
  wire::Fault fault = MakeFault(v1::COMPILE_ERROR, "the compiler failed");
  fault.set_log(Printable(log));
  return fault;
}

wire::Fault Summarize(const std::string& message, const std::string& main,
                      std::vector<Diagnostic> errors) {
  wire::Fault fault = MakeFault(v1::COMPILE_ERROR, message);
  fault.set_file(errors[0].file.empty() ? main
                                        : Printable(errors[0].file, limits::kShownPathBytes));
  fault.set_line(errors[0].line);
  std::erase_if(errors, [](const Diagnostic& error) {
    return absl::StrContains(error.message, "open source file");
  });
  std::string shown;
  for (size_t i = 0; i < std::min(errors.size(), kErrorsShown); ++i) shown += errors[i].text;
  if (errors.size() > kErrorsShown)
    absl::StrAppend(&shown, "and ", errors.size() - kErrorsShown, " more errors\n");
  fault.set_log(Printable(shown));
  return fault;
}

wire::Fault ExplainNvccLog(const std::vector<wire::Source>& files, const std::string& unit,
                           const std::string& log) {
  const std::vector<Diagnostic> errors = ParseErrors(log);
  // The assembler's own words would say whether a file that it could not embed exists.
  if (absl::StrContains(log, "Assembler messages"))
    return MakeFault(v1::COMPILE_ERROR, "the host code has inline assembly that does not assemble");
  if (errors.empty()) return Unexplained(log);
  const Diagnostic& error = errors[0];
  const std::string name = FirstQuoted(error.message);
  if (error.file == unit)
    return MakeFault(v1::INVALID_PLAN,
                     "`solution` and `prepare` can only be the names of functions");
  std::string message = error.message;
  if (absl::StrContains(message, "open source file")) {
    message =
        IsTorchHeader(name)
            ? "PyTorch's headers cannot be used: `solution` takes plain pointers"
            : absl::StrCat("cannot include \"", name,
                           "\": a submission can include only its own "
                           "files, the CUDA toolkit's, the operator's and the standard headers");
  } else if (absl::EndsWith(message, "is undefined")) {
    message += "." + SpellingHint(files, name);
  }
  return Summarize(message, files[0].name(), errors);
}

}  // namespace kernseal
