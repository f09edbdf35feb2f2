#include "cli/terminal.h"

#include <unistd.h>

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/str_join.h"
#include "base/file.h"
#include "base/text.h"

namespace kernseal {

void Print(const std::string& text) {
  WriteAll(STDOUT_FILENO, Printable(text, SIZE_MAX)).IgnoreError();
}

std::string Table::Text() const {
  std::vector<size_t> widths(rows_[0].size());
  for (const auto& row : rows_) {
    for (size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], row[i].size());
  }
  std::string text;
  for (const auto& row : rows_) {
    std::string line;
    for (size_t i = 0; i < row.size(); ++i)
      line += row[i] + std::string(widths[i] + 2 - row[i].size(), ' ');
    absl::StrAppend(&text, absl::StripTrailingAsciiWhitespace(line), "\n");
  }
  return text;
}

std::string Table::Markdown() const {
  std::string text;
  for (const auto& row : rows_) {
    for (size_t i = 0; i < rows_[0].size(); ++i)
      absl::StrAppend(&text, "| ", i < row.size() ? EscapeMarkdown(row[i]) : "", " ");
    text += "|\n";
    if (&row == rows_.data())
      absl::StrAppend(&text, "|", absl::StrJoin(std::vector<std::string>(row.size(), "---"), "|"),
                      "|\n");
  }
  return text;
}

std::string EscapeMarkdown(const std::string& text) {
  std::string escaped;
  for (const char c : text) {
    if (std::string_view("\\`*_[]<>|~&#@!").find(c) != std::string_view::npos) escaped += '\\';
    escaped += c == '\n' ? ' ' : c;
  }
  return escaped;
}

void ProgressLine::Show(const std::string& text) {
  if (isatty(STDERR_FILENO) == 0 || (!shown_ && text.empty())) return;
  shown_ = !text.empty();
  WriteAll(STDERR_FILENO,
           absl::StrCat("\r\033[K", Printable(text.substr(0, 76)), shown_ ? "..." : ""))
      .IgnoreError();
}

}  // namespace kernseal
