// Text for people. Whatever is printed is made safe for a terminal first.
#pragma once

#include <string>
#include <vector>

namespace kernseal {

// To standard output.
void Print(const std::string& text);

// The first row is the header.
class Table {
 public:
  explicit Table(std::vector<std::string> header) : rows_{std::move(header)} {}
  void Add(std::vector<std::string> row) { rows_.push_back(std::move(row)); }

  std::string Text() const;
  std::string Markdown() const;

 private:
  std::vector<std::vector<std::string>> rows_;
};

// The text, which is not to be read as markup, for a line or a table cell of Markdown.
std::string EscapeMarkdown(const std::string& text);

// One line on standard error that is rewritten as work goes on, if that is a terminal.
class ProgressLine {
 public:
  ~ProgressLine() { Show(""); }
  void Show(const std::string& text);

 private:
  bool shown_ = false;
};

}  // namespace kernseal
