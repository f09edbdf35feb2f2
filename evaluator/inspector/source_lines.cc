#include "evaluator/inspector/source_lines.h"

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "base/text.h"

namespace kernseal {
namespace {

constexpr size_t kShownLineBytes = 200;

std::vector<std::string> ShownLinesOf(const wire::Source& file) {
  std::vector<std::string> lines;
  for (const absl::string_view line : absl::StrSplit(file.text(), '\n')) {
    lines.push_back(Printable(absl::StripAsciiWhitespace(line), kShownLineBytes));
  }
  return lines;
}

// Those with the longest name that the path ends with. Two extensions may have a name in common.
std::vector<const wire::Source*> FilesAt(const std::string& path,
                                         const std::vector<wire::Source>& files) {
  std::vector<const wire::Source*> found;
  for (const wire::Source& file : files) {
    if (!("/" + path).ends_with("/" + file.name())) continue;

    if (!found.empty() && file.name().size() > found[0]->name().size()) found.clear();
    if (found.empty() || file.name() == found[0]->name()) found.push_back(&file);
  }
  return found;
}

// It has a text only where just one file can be meant.
v1::SourceLine LineOf(const std::vector<const wire::Source*>& files, int line) {
  v1::SourceLine place;
  place.set_file(files[0]->name());
  place.set_line(line);

  const std::vector<std::string> lines = ShownLinesOf(*files[0]);
  if (files.size() == 1 && line <= std::ssize(lines)) place.set_text(lines[line - 1]);
  return place;
}

}  // namespace

std::optional<v1::SourceLine> SourceLines::Find(const std::string& path, int line) const {
  if (line < 1) return std::nullopt;

  const std::vector<const wire::Source*> submitted = FilesAt(path, submitted_);
  if (!submitted.empty()) return LineOf(submitted, line);

  const std::vector<const wire::Source*> built = FilesAt(path, of_extensions_);
  if (built.empty()) return std::nullopt;
  return InSubmittedFile(LineOf(built, line));
}

v1::SourceLine SourceLines::InSubmittedFile(const v1::SourceLine& of_extension) const {
  if (of_extension.text().empty()) return of_extension;

  v1::SourceLine found = of_extension;
  int matches = 0;
  for (const wire::Source& file : submitted_) {
    const std::vector<std::string> lines = ShownLinesOf(file);

    for (int i = 0; i < std::ssize(lines); ++i) {
      if (lines[i] != of_extension.text()) continue;
      found.set_file(file.name());
      found.set_line(i + 1);
      ++matches;
    }
  }
  return matches == 1 ? found : of_extension;
}

std::vector<wire::Source> SourceLines::AllFiles() const {
  std::vector<wire::Source> files = of_extensions_;
  files.insert(files.end(), submitted_.begin(), submitted_.end());
  return files;
}

std::string PlaceText(const v1::SourceLine& place) {
  return absl::StrCat(place.file(), ":", place.line());
}

}  // namespace kernseal
