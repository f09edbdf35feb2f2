#include "evaluator/frontend/launcher/diagnostics.h"

#include "absl/strings/match.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "evaluator/launch/fault.h"
#include "evaluator/problem/source_text.h"

namespace kernseal {
namespace {

// Gives the fault the place of a name, if the code has it on only one line.
wire::Fault Locate(const std::vector<wire::Source>& files, const std::string& name,
                   wire::Fault fault) {
  std::vector<std::pair<std::string, int>> places;
  for (const wire::Source& file : files) {
    const std::string code = WithoutComments(file.text());
    int number = 0;
    for (const absl::string_view line : absl::StrSplit(code, '\n')) {
      ++number;
      if (!name.empty() && places.size() < 2 && absl::StrContains(line, name))
        places.emplace_back(file.name(), number);
    }
  }
  fault.set_file(places.size() == 1 ? places[0].first : "");
  fault.set_line(places.size() == 1 ? places[0].second : 0);
  return fault;
}

}  // namespace

wire::Fault ExplainRecording(const std::vector<wire::Source>& files, wire::Fault fault,
                             const std::string& output) {
  constexpr absl::string_view kUndefined = "undefined symbol: ";
  std::string call = fault.log();
  fault.set_log(output);
  if (const size_t at = output.rfind(std::string(kUndefined));
      fault.outcome() == v1::RUNTIME_ERROR && at != std::string::npos) {
    const std::string rest = output.substr(at + kUndefined.size(), 200);
    call = std::string(absl::StripSuffix(rest.substr(0, rest.find('\n')), "_v2"));
    fault =
        MakeFault(v1::FORBIDDEN,
                  absl::StrCat("the launcher calls ", call,
                               ", which is neither in the submission nor "
                               "a call that can be recorded. It may launch only its own kernels, "
                               "and no library's"));
  }
  return Locate(files, call, std::move(fault));
}

}  // namespace kernseal
