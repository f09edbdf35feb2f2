// Text for people. Whatever is printed is made safe for a terminal first.
#pragma once

#include <string>
#include <utility>
#include <vector>

namespace kernseal {

// To standard output, with no newline added. The first failure to write is logged, and makes the
// command fail when it ends.
void Print(const std::string& text);
bool HasFailedToPrint();

// Rows of text under a header. Not thread-safe.
class Table {
 public:
  explicit Table(std::vector<std::string> header) : rows_{std::move(header)} {}

  // A row may have fewer cells than the header, but must not have more.
  void Add(std::vector<std::string> row) { rows_.push_back(std::move(row)); }

  // In columns that are aligned to the left, counting each byte as one character.
  std::string Text() const;

  // Each cell is escaped.
  std::string Markdown() const;

 private:
  // The first is the header.
  std::vector<std::vector<std::string>> rows_;
};

// The text, which is not to be read as markup, for a line or a table cell of Markdown.
std::string EscapeMarkdown(const std::string& text);

// One escaped item for each line.
std::string MarkdownList(const std::vector<std::string>& lines);

// One line on standard error that is rewritten as work goes on, if that is a terminal. It is erased
// when this object is destroyed. Not thread-safe.
class ProgressLine {
 public:
  ~ProgressLine() { Show(""); }

  // Replaces the line. Long text is cut, and empty text erases the line.
  void Show(const std::string& text);

 private:
  bool shown_ = false;
};

}  // namespace kernseal
