// The view of what a comparison's new side changes, as unified differences.

#include <map>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "base/file.h"
#include "base/text_file.h"
#include "sandbox/process.h"
#include "server/pages/view.h"

namespace kernseal::pages {
namespace {

using TextLines = std::vector<std::string>;

TextLines LinesOfSource(const v1::SourceFile& file) {
  return absl::StrSplit(NormalizeText(file.content()), '\n');
}

// Without each instruction's offset, such as /*00a0*/, which any insertion above it would change.
TextLines LinesOfSass(const std::string& sass) {
  TextLines lines;
  for (absl::string_view line : absl::StrSplit(sass, '\n', absl::SkipWhitespace())) {
    line = absl::StripAsciiWhitespace(line);
    const size_t end = line.find("*/");
    if (absl::StartsWith(line, "/*") && end != absl::string_view::npos) line.remove_prefix(end + 2);
    lines.emplace_back(absl::StripAsciiWhitespace(line));
  }
  return lines;
}

// The CSS class of a line of unified differences.
const char* KindOfChange(absl::string_view line) {
  if (absl::StartsWith(line, "+")) return "added";
  if (absl::StartsWith(line, "-")) return "removed";
  return absl::StartsWith(line, "@") ? "soft" : "kept";
}

absl::StatusOr<std::string> UnifiedDifferences(const TextLines& before, const TextLines& after) {
  ASSIGN_OR_RETURN(const TemporaryFolder folder, TemporaryFolder::Create());
  const fs::path old_file = folder.path() / "old";
  const fs::path new_file = folder.path() / "new";
  RETURN_IF_ERROR(WriteFile(old_file, absl::StrJoin(before, "\n") + "\n"));
  RETURN_IF_ERROR(WriteFile(new_file, absl::StrJoin(after, "\n") + "\n"));

  // diff's first two lines name the files, and it exits with 1 when they differ.
  const char* const script = R"(diff --text --unified "$0" "$1" | tail -n +3)";
  return sandbox::OutputOf({"/bin/sh", "-c", script, old_file, new_file}, limits::kToolQueryTime);
}

void AddIfDifferent(const std::string& name, const TextLines& before, const TextLines& after,
                    List& views) {
  if (before == after) return;

  const std::string text = UnifiedDifferences(before, after).value_or("@ It differs.");
  List lines;
  for (const absl::string_view line : absl::StrSplit(text, '\n', absl::SkipEmpty())) {
    lines.emplace_back(Object{{"kind", KindOfChange(line)}, {"text", Text(std::string(line))}});
  }
  views.emplace_back(Object{{"name", Text(name)}, {"lines", lines}});
}

}  // namespace

List DifferencesView(const v1::Feedback& feedback, const v1::Submission& sources) {
  if (sources.old_files().empty()) return {};

  // Files are paired by name. Two single files are a pair, whatever they are called.
  const bool are_single = sources.files_size() == 1 && sources.old_files_size() == 1;
  std::map<std::string, std::pair<TextLines, TextLines>> pairs;
  for (const v1::SourceFile& file : sources.old_files()) {
    pairs[are_single ? sources.files(0).name() : file.name()].first = LinesOfSource(file);
  }
  for (const v1::SourceFile& file : sources.files())
    pairs[file.name()].second = LinesOfSource(file);

  List views;
  for (const auto& [name, sides] : pairs) AddIfDifferent(name, sides.first, sides.second, views);
  if (!feedback.sass().empty() && !feedback.old_sass().empty()) {
    AddIfDifferent("SASS", LinesOfSass(feedback.old_sass()), LinesOfSass(feedback.sass()), views);
  }
  return views;
}

}  // namespace kernseal::pages
