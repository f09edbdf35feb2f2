#include "evaluator/inspector/source_lines.h"

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "base/text.h"

namespace kernseal {
namespace {

constexpr size_t kShownLineBytes = 200;

}  // namespace

SourceLines::SourceLines(const std::vector<wire::Source>& submitted,
                         const std::vector<wire::Source>& of_extensions)
    : files_(of_extensions) {
  files_.insert(files_.end(), submitted.begin(), submitted.end());
  for (size_t i = 0; i < files_.size(); ++i)
    Index(files_[i], /*is_submitted=*/i >= of_extensions.size());
}

void SourceLines::Index(const wire::Source& source, bool is_submitted) {
  const bool is_ambiguous = !is_submitted && by_name_.contains(source.name());
  File& file = by_name_[source.name()] = {.is_submitted = is_submitted};
  if (is_ambiguous) return;

  for (const absl::string_view line : absl::StrSplit(source.text(), '\n')) {
    const absl::string_view stripped = absl::StripAsciiWhitespace(line);
    const std::string_view text = file.lines.emplace_back(stripped.data(), stripped.size());
    if (!is_submitted || text.empty()) continue;

    Place& place = submitted_by_text_[text];
    place = {&source.name(), static_cast<int>(file.lines.size()), place.count + 1};
  }
}

std::optional<v1::SourceLine> SourceLines::Find(const std::string& path, int line) const {
  // The longest ending of the path that is a file's name.
  std::string name = path;
  while (!by_name_.contains(name)) {
    const size_t slash = name.find('/');
    if (slash == std::string::npos) return std::nullopt;
    name.erase(0, slash + 1);
  }
  if (line < 1) return std::nullopt;

  const File& file = by_name_.at(name);
  const std::string_view text = line <= std::ssize(file.lines) ? file.lines[line - 1] : "";
  const auto found = submitted_by_text_.find(text);
  const bool moves =
      !file.is_submitted && found != submitted_by_text_.end() && found->second.count == 1;

  v1::SourceLine place;
  place.set_file(moves ? *found->second.file : name);
  place.set_line(moves ? found->second.line : line);
  place.set_text(Printable({text.data(), text.size()}, kShownLineBytes));
  return place;
}

std::string PlaceText(const v1::SourceLine& place) {
  return absl::StrCat(place.file(), ":", place.line());
}

}  // namespace kernseal
