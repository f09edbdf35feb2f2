// Finds and removes the comments in source. All text here is normalised (see NormalizeText).
#pragma once

#include <cstddef>
#include <string>
#include <vector>

namespace kernseal {

// One comment of a C++ source.
struct Comment {
  // The offsets of the whole comment, with its delimiters. `end` is one past it.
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

// In order. What only looks like a comment, inside a literal, is none. A comment that is never
// closed runs to the end.
std::vector<Comment> FindComments(const std::string& source);

// The source with blanks in place of its comments. Offsets and line numbers stay the same.
std::string WithoutComments(const std::string& source);

// Whether the code has this name before an opening parenthesis.
bool NamesFunction(const std::string& source, const std::string& name);

// The code and the plan, the same however they are indented and commented. Digests of problems hold
// its very bytes.
std::string Essence(const std::string& source);

// Python without its comments, empty lines and blanks at the ends of lines. Digests hold this too.
std::string PythonEssence(const std::string& source);

}  // namespace kernseal
