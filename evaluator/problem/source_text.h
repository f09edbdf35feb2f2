// Comments in source. All text here is normalised (see NormalizeText).
#pragma once

#include <cstddef>
#include <string>
#include <vector>

namespace kernseal {

struct Comment {
  // The whole comment, with its delimiters.
  size_t begin = 0;
  size_t end = 0;
  // Whether it is a block comment that begins with the word "kernseal".
  bool marked = false;
  // If so, what follows that word, without any decoration of leading asterisks, and the line on
  // which that starts.
  std::string body;
  int line = 0;

  // Prose may begin with the word too, but only a plan launches.
  bool is_plan() const { return marked && body.find("<<<") != std::string::npos; }
};

std::vector<Comment> FindComments(const std::string& source);

// The source with blanks in place of its comments. Lines keep their numbers.
std::string WithoutComments(const std::string& source);

// Whether the code has this name before an opening parenthesis.
bool NamesFunction(const std::string& source, const std::string& name);

// The code and the plan, the same however they are indented and commented.
std::string Essence(const std::string& source);
// Python without its comments, empty lines and blanks at the ends of lines.
std::string PythonEssence(const std::string& source);

}  // namespace kernseal
