#include "evaluator/frontend/launcher/diagnostics.h"

#include <optional>

#include "absl/strings/match.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "evaluator/launch/fault.h"
#include "evaluator/problem/source_text.h"

namespace kernseal {
namespace {

// A message repeats this much of a symbol, which the launcher may have printed itself.
constexpr size_t kShownSymbolBytes = 200;

struct SourceLine {
  std::string file;
  int number = 0;
};

// The line of code that has the name. Empty if none has it, or if several do.
SourceLine FindOnlyLine(const std::vector<wire::Source>& files, const std::string& name) {
  if (name.empty()) return {};

  std::optional<SourceLine> found;
  for (const wire::Source& file : files) {
    const std::string code = WithoutComments(file.text());
    int number = 0;
    for (const absl::string_view line : absl::StrSplit(code, '\n')) {
      ++number;
      if (!absl::StrContains(line, name)) continue;
      if (found) return {};
      found = SourceLine{file.name(), number};
    }
  }
  return found.value_or(SourceLine{});
}

// The last function that the dynamic loader says it could not find, as a source would name it.
std::optional<std::string> FindUndefinedCall(const std::string& output) {
  const std::string mark = "undefined symbol: ";
  const size_t at = output.rfind(mark);
  if (at == std::string::npos) return std::nullopt;

  const std::string rest = output.substr(at + mark.size(), kShownSymbolBytes);
  const std::string symbol = rest.substr(0, rest.find('\n'));
  // CUDA's headers add this to the names of many functions.
  return std::string(absl::StripSuffix(symbol, "_v2"));
}

wire::Fault ForbidCall(const std::string& call) {
  const std::string message =
      absl::StrCat("the launcher calls ", call,
                   ", which is neither in the submission nor a call that can be recorded. "
                   "It may launch only its own kernels, and no library's");
  return MakeFault(v1::FORBIDDEN, message);
}

}  // namespace

wire::Fault ExplainRecording(const std::vector<wire::Source>& files, wire::Fault fault,
                             const std::string& output) {
  std::string call = fault.log();
  fault.set_log(output);

  const std::optional<std::string> undefined_call = FindUndefinedCall(output);
  if (fault.outcome() == v1::RUNTIME_ERROR && undefined_call) {
    call = *undefined_call;
    fault = ForbidCall(call);
  }

  const SourceLine line = FindOnlyLine(files, call);
  fault.set_file(line.file);
  fault.set_line(line.number);
  return fault;
}

}  // namespace kernseal
