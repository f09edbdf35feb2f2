#include "cli/terminal.h"

#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <string_view>

#include "absl/strings/ascii.h"
#include "absl/strings/str_join.h"
#include "base/file.h"
#include "base/log.h"
#include "base/text.h"

namespace kernseal {
namespace {

constexpr size_t kColumnGap = 2;

constexpr std::string_view kMarkupCharacters = "\\`*_[]<>|~&#@!";

// With its three dots, a line of progress fits a terminal of 80 columns.
constexpr size_t kProgressWidth = 76;

// Goes to the start of the line, and erases it.
constexpr char kEraseLine[] = "\r\033[K";

std::string MarkdownRow(const std::vector<std::string>& row, size_t columns) {
  std::string line;
  for (size_t i = 0; i < columns; ++i) {
    const std::string cell = i < row.size() ? EscapeMarkdown(row[i]) : "";
    absl::StrAppend(&line, "| ", cell, " ");
  }
  return line + "|\n";
}

std::atomic<bool>& PrintingFailed() {
  static std::atomic<bool> failed = false;
  return failed;
}

}  // namespace

void Print(const std::string& text) {
  const absl::Status written = WriteAll(STDOUT_FILENO, Printable(text, SIZE_MAX));
  if (written.ok() || PrintingFailed().exchange(true)) return;
  Log("cannot write to standard output: ", written.message());
}

bool HasFailedToPrint() { return PrintingFailed(); }

std::string Table::Text() const {
  std::vector<size_t> widths(rows_[0].size());
  for (const std::vector<std::string>& row : rows_) {
    for (size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], row[i].size());
  }

  std::string text;
  for (const std::vector<std::string>& row : rows_) {
    std::string line;
    for (size_t i = 0; i < row.size(); ++i) {
      const size_t padding = widths[i] + kColumnGap - row[i].size();
      line += row[i];
      line.append(padding, ' ');
    }
    absl::StrAppend(&text, absl::StripTrailingAsciiWhitespace(line), "\n");
  }
  return text;
}

std::string Table::Markdown() const {
  const size_t columns = rows_[0].size();
  std::string text = MarkdownRow(rows_[0], columns);

  const std::vector<std::string> rules(columns, "---");
  absl::StrAppend(&text, "|", absl::StrJoin(rules, "|"), "|\n");

  for (size_t i = 1; i < rows_.size(); ++i) text += MarkdownRow(rows_[i], columns);
  return text;
}

std::string EscapeMarkdown(const std::string& text) {
  // Between two letters or digits it marks nothing, and people read reports as plain text too.
  const auto is_inner_underscore = [&text](size_t i) {
    return text[i] == '_' && i > 0 && absl::ascii_isalnum(text[i - 1]) &&
           absl::ascii_isalnum(text[i + 1]);
  };

  std::string escaped;
  for (size_t i = 0; i < text.size(); ++i) {
    const char character = text[i];
    const bool is_markup = kMarkupCharacters.find(character) != std::string_view::npos;
    if (is_markup && !is_inner_underscore(i)) escaped += '\\';
    escaped += character == '\n' ? ' ' : character;
  }
  return escaped;
}

std::string MarkdownList(const std::vector<std::string>& lines) {
  std::string text;
  for (const std::string& line : lines) text += "- " + EscapeMarkdown(line) + "\n";
  return text;
}

void ProgressLine::Show(const std::string& text) {
  if (isatty(STDERR_FILENO) == 0) return;
  if (!shown_ && text.empty()) return;
  shown_ = !text.empty();

  std::string line = kEraseLine + Printable(text.substr(0, kProgressWidth));
  if (shown_) line += "...";
  WriteAll(STDERR_FILENO, line).IgnoreError();
}

}  // namespace kernseal
