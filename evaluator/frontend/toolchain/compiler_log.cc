#include "evaluator/frontend/toolchain/compiler_log.h"

#include <algorithm>
#include <optional>
#include <set>
#include <utility>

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

// Later errors mostly follow from the first, and a log goes into a model's prompt.
constexpr size_t kErrorsShown = 5;
// A line that spells out a template can run to many KiB.
constexpr size_t kShownLineBytes = 400;

// NVRTC and nvcc write "file(line): error: message", and some have a number after the "error".
std::optional<Diagnostic> ParseCudaError(const std::string& line, const std::string& mark) {
  const size_t close = line.find(mark);
  if (close == std::string::npos) return std::nullopt;

  const size_t open = line.rfind('(', close);
  const size_t colon = line.find(": ", close + mark.size());
  if (open == std::string::npos || colon == std::string::npos) return std::nullopt;

  Diagnostic error{.file = line.substr(0, open), .message = line.substr(colon + 2)};
  const std::string number = line.substr(open + 1, close - open - 1);
  if (!absl::SimpleAtoi(number, &error.line)) return std::nullopt;
  return error;
}

// g++ writes "file:line:column: error: message".
std::optional<Diagnostic> ParseGccError(const std::string& line, const std::string& mark) {
  const size_t at = line.find(mark);
  if (at == std::string::npos) return std::nullopt;

  const std::vector<std::string> place = absl::StrSplit(line.substr(0, at), ':');
  if (place.size() < 2) return std::nullopt;

  Diagnostic error{.file = place[0], .message = line.substr(at + mark.size())};
  if (!absl::SimpleAtoi(place[1], &error.line)) return std::nullopt;
  return error;
}

// A header that g++ cannot open is "fatal error: name: reason". The reason would say whether the
// file exists, so the message gets NVRTC's words instead.
std::optional<Diagnostic> ParseGccFatalError(const std::string& line) {
  std::optional<Diagnostic> error = ParseGccError(line, ": fatal error: ");
  if (!error) return std::nullopt;

  const size_t reason = error->message.rfind(": ");
  if (reason != std::string::npos) {
    const std::string header = error->message.substr(0, reason);
    error->message = absl::StrCat("cannot open source file \"", header, "\"");
  }
  return error;
}

std::optional<Diagnostic> ParsePtxasError(const std::string& line) {
  const bool is_error = absl::StrContains(line, "error") || absl::StrContains(line, "fatal");
  if (!line.starts_with("ptxas") || !is_error) return std::nullopt;
  return Diagnostic{.message = line};
}

std::optional<Diagnostic> ParseError(const std::string& line) {
  if (auto error = ParseCudaError(line, "): error")) return error;
  if (auto error = ParseCudaError(line, "): catastrophic error")) return error;
  if (auto error = ParseGccError(line, ": error: ")) return error;
  if (auto error = ParseGccFatalError(line)) return error;
  return ParsePtxasError(line);
}

bool IsFailedInclude(const Diagnostic& error) {
  return absl::StrContains(error.message, "open source file");
}

// The message for an error of nvcc: its own, unless the mistake is a common one.
std::string AdviseOnNvccError(const std::vector<wire::Source>& files, const Diagnostic& error) {
  const std::string name = FirstQuoted(error.message);
  if (IsFailedInclude(error)) {
    if (IsTorchHeader(name)) {
      return "PyTorch's headers cannot be used: `solution` takes plain pointers";
    }
    return absl::StrCat("cannot include \"", name,
                        "\": a submission can include only its own files, "
                        "the CUDA toolkit's, the operator's and the standard headers. "
                        "If it lies in a folder of yours, give that to -I, or to include_folders");
  }

  const std::string include = IncludeHint(files, error.message);
  if (!include.empty()) return error.message + "." + include;

  if (absl::EndsWith(error.message, "is undefined")) {
    return error.message + "." + SpellingHint(files, name);
  }
  return error.message;
}

}  // namespace

std::vector<Diagnostic> ParseErrors(const std::string& log) {
  std::vector<Diagnostic> errors;
  bool inside_error = false;
  for (const absl::string_view line : absl::StrSplit(log, '\n')) {
    std::optional<Diagnostic> error = ParseError(std::string(line));
    if (error) {
      errors.push_back(*std::move(error));
      inside_error = true;
    }

    if (line.empty()) inside_error = false;
    if (inside_error) absl::StrAppend(&errors.back().text, line.substr(0, kShownLineBytes), "\n");
  }
  return errors;
}

std::vector<std::string> Tokens(const std::string& source) {
  std::vector<std::string> tokens;
  bool last_was_in_word = false;
  for (const char c : WithoutComments(source)) {
    const bool is_in_word = absl::ascii_isalnum(c) || c == '_';
    if (is_in_word && last_was_in_word) {
      tokens.back() += c;
    } else if (!absl::ascii_isspace(c)) {
      tokens.emplace_back(1, c);
    }
    last_was_in_word = is_in_word;
  }
  return tokens;
}

std::string FirstQuoted(const std::string& message) {
  const std::vector<std::string> pieces = absl::StrSplit(message, '"');
  return pieces.size() > 2 ? pieces[1] : "";
}

bool IsTorchHeader(absl::string_view name) {
  for (const char* folder : {"torch/", "ATen/", "c10/", "pybind11/"}) {
    if (absl::StartsWith(name, folder)) return true;
  }
  return false;
}

std::string IncludeHint(const std::vector<wire::Source>& files, const std::string& message) {
  // The compiler does not say which name it took for a namespace.
  if (!absl::StrContains(message, "namespace name")) return "";

  constexpr std::pair<const char*, const char*> kHeaders[] = {
      {"nvcuda", "mma.h"},
      {"cooperative_groups", "cooperative_groups.h"},
  };
  const auto any_file_has = [&](const std::string& text) {
    return std::ranges::any_of(files, [&](const wire::Source& file) {
      return absl::StrContains(WithoutComments(file.text()), text);
    });
  };

  for (const auto& [name, header] : kHeaders) {
    if (any_file_has(name) && !any_file_has(header)) {
      return absl::StrCat(" Add: #include <", header, ">");
    }
  }
  return "";
}

std::string SpellingHint(const std::vector<wire::Source>& files, const std::string& name) {
  std::set<std::string> words = {"threadIdx",       "blockIdx",      "blockDim",
                                 "gridDim",         "__syncthreads", "__shfl_down_sync",
                                 "__shfl_xor_sync", "__shfl_sync",   "atomicAdd",
                                 "INFINITY",        "make_float4",   "fmaxf"};
  for (const wire::Source& file : files) {
    for (std::string& token : Tokens(file.text())) {
      if (IsIdentifier(token) && words.size() < limits::kSpellingWords)
        words.insert(std::move(token));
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
  const std::string file = Printable(errors[0].file, limits::kShownPathBytes);
  fault.set_file(file.empty() ? main : file);
  fault.set_line(errors[0].line);

  // The text of these would say whether the file exists.
  std::erase_if(errors, IsFailedInclude);

  const size_t shown = std::min(errors.size(), kErrorsShown);
  std::string log;
  for (size_t i = 0; i < shown; ++i) log += errors[i].text;
  if (errors.size() > shown) absl::StrAppend(&log, "and ", errors.size() - shown, " more errors\n");

  fault.set_log(Printable(log));
  return fault;
}

wire::Fault ExplainNvccLog(const std::vector<wire::Source>& files, const std::string& unit,
                           const std::string& log) {
  // The assembler's own words would say whether a file that it could not embed exists.
  if (absl::StrContains(log, "Assembler messages")) {
    return MakeFault(v1::COMPILE_ERROR, "the host code has inline assembly that does not assemble");
  }

  const std::vector<Diagnostic> errors = ParseErrors(log);
  if (errors.empty()) return Unexplained(log);

  // Our own file compiles unless the submission has given those two names another meaning.
  if (errors[0].file == unit) {
    return MakeFault(v1::INVALID_PLAN,
                     "`solution` and `prepare` can only be the names of functions");
  }
  return Summarize(AdviseOnNvccError(files, errors[0]), files[0].name(), errors);
}

}  // namespace kernseal
