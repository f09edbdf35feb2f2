#include "evaluator/problem/sweeps.h"

#include <set>

#include "absl/strings/str_split.h"
#include "base/limits.h"
#include "base/text.h"
#include "evaluator/problem/compiler_options.h"

namespace kernseal {
namespace {

std::string NameInDefine(const std::string& define) { return define.substr(0, define.find('=')); }

// Such as "N=1" and "N=2" for "N=1, 2". Empty if it has no value.
std::vector<std::string> DefinesOfSweep(const std::string& sweep) {
  const std::pair<std::string, std::string> parts = absl::StrSplit(sweep, absl::MaxSplits('=', 1));

  std::vector<std::string> defines;
  for (const absl::string_view value : absl::StrSplit(parts.second, ',', absl::SkipWhitespace())) {
    defines.push_back(absl::StrCat(parts.first, "=", absl::StripAsciiWhitespace(value)));
  }
  return defines;
}

}  // namespace

v1::BuildSettings SettingsOfSide(const v1::Submission& submission, bool is_old) {
  if (is_old && submission.has_old_settings()) return submission.old_settings();

  v1::BuildSettings settings;
  *settings.mutable_options() = submission.options();
  *settings.mutable_sweeps() = submission.sweeps();
  return settings;
}

absl::Status CheckSweeps(const v1::BuildSettings& settings) {
  std::set<std::string> names;
  for (const std::string& define : settings.options().defines()) {
    names.insert(NameInDefine(define));
  }

  size_t combinations = 1;
  for (const std::string& sweep : settings.sweeps()) {
    const std::string shown = Printable(sweep, limits::kDefineBytes);
    const size_t values = DefinesOfSweep(sweep).size();
    if (values == 0) return Invalid("the sweep '", shown, "' must be NAME=A,B,C");

    const bool is_new = names.insert(NameInDefine(sweep)).second;
    if (!is_new) return Invalid("the name in the sweep '", shown, "' is defined twice");
    if (names.size() > limits::kDefines) return Invalid("more than ", limits::kDefines, " defines");

    combinations *= values;
    if (combinations > limits::kConfigurations) {
      return Invalid("the sweeps have more than ", limits::kConfigurations, " combinations");
    }
  }

  for (const std::vector<std::string>& defines : Combinations(settings)) {
    v1::CompilerOptions options = settings.options();
    options.mutable_defines()->Add(defines.begin(), defines.end());
    RETURN_IF_ERROR(CheckOptions(options));
  }
  return absl::OkStatus();
}

std::vector<std::vector<std::string>> Combinations(const v1::BuildSettings& settings) {
  if (settings.sweeps().empty()) return {};

  std::vector<std::vector<std::string>> combinations(1);
  for (const std::string& sweep : settings.sweeps()) {
    std::vector<std::vector<std::string>> longer;
    for (const std::vector<std::string>& start : combinations) {
      for (const std::string& define : DefinesOfSweep(sweep)) {
        longer.emplace_back(start).push_back(define);
      }
    }
    combinations = std::move(longer);
  }
  return combinations;
}

}  // namespace kernseal
