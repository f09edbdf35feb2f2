#include "evaluator/problem/operators.h"

#include <algorithm>
#include <map>

#include "absl/strings/ascii.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "base/limits.h"
#include "base/text.h"

namespace kernseal {
namespace {

// The build makes a string literal of operators.txt.
constexpr char kListText[] =
#include "operators.inc"
    ;

constexpr char kMovingHeading[] = "[moving]";

// The heading over each operator, by its name.
using Headings = std::map<std::string, std::string>;

Headings ReadList() {
  Headings headings;
  std::string heading;
  for (const absl::string_view line : absl::StrSplit(kListText, '\n', absl::SkipEmpty())) {
    if (line[0] == '[') heading = std::string(line);
    if (line[0] == '[' || line[0] == '#') continue;

    for (const absl::string_view name : absl::StrSplit(line, ' ', absl::SkipEmpty())) {
      headings.emplace(name, heading);
    }
  }
  return headings;
}

const Headings& Listed() {
  static const auto* const headings = new Headings(ReadList());
  return *headings;
}

}  // namespace

std::string ListedName(const std::string& name) {
  const bool is_in_place = name.ends_with('_') && !name.ends_with("__");
  return is_in_place ? name.substr(0, name.size() - 1) : name;
}

bool AllowsOperator(const v1::Problem::Libraries& libraries, const std::string& name) {
  const auto listed = Listed().find(ListedName(name));
  if (listed == Listed().end()) return false;

  const bool is_named = std::ranges::count(libraries.operators(), listed->first) > 0;
  return libraries.all() || is_named || listed->second == kMovingHeading;
}

absl::StatusOr<std::vector<std::string>> CheckOperatorNames(std::vector<std::string> names) {
  for (std::string& name : names) {
    name = ListedName(name);
    if (Listed().contains(name)) continue;

    std::vector<std::string> known;
    for (const auto& [listed, heading] : Listed()) known.push_back(listed);
    return Invalid("'", Printable(name, limits::kNameBytes),
                   "' is not an operator that a library step can call.", Suggestion(name, known));
  }

  std::ranges::sort(names);
  names.erase(std::ranges::unique(names).begin(), names.end());
  return names;
}

absl::StatusOr<v1::Problem::Libraries> ParseLibraries(const std::string& text) {
  v1::Problem::Libraries libraries;
  libraries.set_all(text == "allowed");
  if (text == "allowed" || text == "forbidden") return libraries;

  std::vector<std::string> names = absl::StrSplit(text, ',');
  for (std::string& name : names) absl::StripAsciiWhitespace(&name);

  ASSIGN_OR_RETURN(names, CheckOperatorNames(std::move(names)));
  libraries.mutable_operators()->Assign(names.begin(), names.end());
  return libraries;
}

std::string DescribeLibraries(const v1::Problem::Libraries& libraries) {
  std::string text = "PyTorch may only move data.";
  if (libraries.all()) {
    text = "PyTorch's operators may do part of the work.";
  } else if (!libraries.operators().empty()) {
    text = "PyTorch may move data, and do " + absl::StrJoin(libraries.operators(), ", ") + ".";
  }

  if (libraries.min_own_share() == 0) return text;
  return absl::StrFormat("%s An answer's own kernels must take at least %g%% of its time.", text,
                         100 * libraries.min_own_share());
}

}  // namespace kernseal
