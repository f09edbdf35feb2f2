#include "cli/included_headers.h"

#include <algorithm>
#include <deque>
#include <set>

#include "absl/strings/ascii.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "base/limits.h"
#include "base/text_file.h"
#include "cli/source_folder.h"
#include "evaluator/problem/source_text.h"

namespace kernseal {
namespace {

// Only code is sent, so that a source cannot have a key or a token sent along with it.
constexpr const char* kHeaderExtensions[] = {".h",   ".cuh", ".hpp", ".hh", ".hxx",
                                             ".inl", ".inc", ".ipp", ".cu", ".tpp"};

struct Include {
  std::string name;
  bool is_quoted = false;
};

std::vector<Include> IncludesOf(const fs::path& file) {
  // Standard input or a pipe can be read only once.
  std::error_code ignored;
  if (!fs::is_regular_file(file, ignored)) return {};
  const std::string bytes = ReadFile(file, limits::kSubmissionBytes).value_or("");
  const std::string code = WithoutComments(NormalizeText(bytes));

  std::vector<Include> includes;
  for (absl::string_view line : absl::StrSplit(code, '\n')) {
    const auto consume = [&line](absl::string_view word) {
      line = absl::StripLeadingAsciiWhitespace(line);
      return absl::ConsumePrefix(&line, word);
    };
    if (!consume("#") || !consume("include")) continue;

    const bool is_quoted = consume("\"");
    if (!is_quoted && !consume("<")) continue;
    includes.push_back({std::string(line.substr(0, line.find_first_of("\">"))), is_quoted});
  }
  return includes;
}

bool MayBeSent(const fs::path& header, const std::vector<std::string>& folders) {
  std::error_code ignored;
  const auto holds_it = [&](const std::string& folder) { return LiesIn(header, folder); };

  return fs::is_regular_file(header, ignored) && std::ranges::any_of(folders, holds_it) &&
         std::ranges::count(kHeaderExtensions, ExtensionOf(RealPath(header))) > 0;
}

}  // namespace

bool LiesIn(const fs::path& path, const fs::path& folder) {
  const fs::path relative = RealPath(path).lexically_relative(RealPath(folder));
  return !relative.empty() && *relative.begin() != "..";
}

IncludedHeaders FindIncludedHeaders(const std::vector<fs::path>& sources,
                                    const std::vector<std::string>& folders) {
  if (folders.empty()) return {};

  std::set<fs::path> seen;
  for (const fs::path& source : sources) seen.insert(RealPath(source));

  IncludedHeaders found;
  std::deque<fs::path> unread(sources.begin(), sources.end());
  for (; !unread.empty(); unread.pop_front()) {
    for (const Include& include : IncludesOf(unread.front())) {
      std::vector<fs::path> places(folders.begin(), folders.end());
      if (include.is_quoted)
        places.insert(places.begin(), fs::absolute(unread.front()).parent_path());

      const auto has_it = [&](const fs::path& place) { return Exists(place / include.name); };
      const auto place = std::ranges::find_if(places, has_it);
      if (place == places.end()) continue;

      const fs::path header = *place / include.name;
      if (!MayBeSent(header, folders) || !seen.insert(RealPath(header)).second) continue;

      found.files.push_back(header);
      found.folders.push_back(*place);
      unread.push_back(header);
    }
  }
  return found;
}

}  // namespace kernseal
