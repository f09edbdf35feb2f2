#include "evaluator/problem/source_text.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"

namespace kernseal {
namespace {

// The length of "//" and of "/*".
constexpr size_t kOpenerBytes = 2;
// C++ allows this many characters between the quote of a raw string and its parenthesis.
constexpr size_t kRawDelimiterBytes = 16;

bool HasAt(const std::string& source, size_t at, const std::string& text) {
  return source.compare(at, text.size(), text) == 0;
}

bool IsQuote(char c) { return c == '"' || c == '\''; }

int CountNewlines(absl::string_view text) {
  return static_cast<int>(std::count(text.begin(), text.end(), '\n'));
}

// The offset after the next `closer`, or the end of the source if there is none.
size_t EndOfNext(const std::string& source, const std::string& closer, size_t from) {
  const size_t at = source.find(closer, from);
  return at == std::string::npos ? source.size() : at + closer.size();
}

// The end of the string or character literal that opens at `at`. One that is not closed ends with
// its line, unless it is raw.
size_t LiteralEnd(const std::string& source, size_t at) {
  const char quote = source[at];
  const char before = at > 0 ? source[at - 1] : ' ';

  const bool is_digit_separator = quote == '\'' && absl::ascii_isxdigit(before);
  if (is_digit_separator) return at + 1;

  if (quote == '"' && before == 'R') {
    const std::string start = source.substr(at + 1, kRawDelimiterBytes + 1);
    const size_t open = start.find('(');
    if (open != std::string::npos) {
      const std::string delimiter = start.substr(0, open);
      return EndOfNext(source, ")" + delimiter + "\"", at);
    }
  }

  size_t end = at + 1;
  while (end < source.size() && source[end] != quote && source[end] != '\n') {
    end += source[end] == '\\' ? 2 : 1;
  }
  return std::min(end + 1, source.size());
}

// Removes the asterisk that starts each line after the first, but only if all of them have one.
std::string Undecorated(absl::string_view body) {
  std::vector<absl::string_view> lines = absl::StrSplit(body, '\n');
  for (size_t i = 1; i < lines.size(); ++i) {
    absl::string_view& line = lines[i];
    line = absl::StripLeadingAsciiWhitespace(line);
    if (line.empty()) continue;

    if (line[0] != '*') return std::string(body);
    line.remove_prefix(1);
  }
  return absl::StrJoin(lines, "\n");
}

// Marks a block comment if its first word is "kernseal". `text` is the whole comment, and starts on
// that line of the source.
void ReadMark(absl::string_view text, int line, Comment& comment) {
  absl::ConsumeSuffix(&text, "*/");
  while (!text.empty() && text.back() == '*') text.remove_suffix(1);

  const size_t first_word = std::min(text.find_first_not_of(" \t\n*!", kOpenerBytes), text.size());
  absl::string_view rest = text.substr(first_word);
  if (!absl::ConsumePrefix(&rest, "kernseal")) return;

  absl::ConsumePrefix(&rest, ":");
  const bool word_ends = rest.empty() || absl::ascii_isspace(rest[0]);
  if (!word_ends) return;

  comment.marked = true;
  comment.body = Undecorated(rest);
  comment.line = line + CountNewlines(text.substr(0, first_word));
}

// The end of the Python string that opens at `at`.
size_t PythonStringEnd(const std::string& source, size_t at) {
  const std::string one_quote(1, source[at]);
  const std::string three_quotes(3, source[at]);
  const std::string& closer = HasAt(source, at, three_quotes) ? three_quotes : one_quote;

  size_t end = at + closer.size();
  while (end < source.size() && !HasAt(source, end, closer)) {
    end += source[end] == '\\' ? 2 : 1;
  }
  return std::min(end + closer.size(), source.size());
}

// Ends the last line of `text` without its trailing blanks, or drops it if it has nothing else.
void EndLine(std::string& text) {
  const size_t last = text.find_last_not_of(" \t\n");
  if (last == std::string::npos) {
    text.clear();
    return;
  }

  text.erase(last + 1);
  text += '\n';
}

}  // namespace

std::vector<Comment> FindComments(const std::string& source) {
  const absl::string_view whole = source;
  std::vector<Comment> comments;
  int line = 1;

  // Each round passes over a literal, a comment, or one character of code.
  for (size_t at = 0; at < source.size();) {
    size_t end = at + 1;
    if (IsQuote(source[at])) {
      end = LiteralEnd(source, at);
    } else if (source.compare(at, kOpenerBytes, "//") == 0) {
      end = std::min(source.find('\n', at), source.size());
      comments.push_back({.begin = at, .end = end});
    } else if (source.compare(at, kOpenerBytes, "/*") == 0) {
      end = EndOfNext(source, "*/", at + kOpenerBytes);
      comments.push_back({.begin = at, .end = end});
      ReadMark(whole.substr(at, end - at), line, comments.back());
    }

    line += CountNewlines(whole.substr(at, end - at));
    at = end;
  }
  return comments;
}

std::string WithoutComments(const std::string& source) {
  std::string code = source;
  for (const Comment& comment : FindComments(source)) {
    for (size_t at = comment.begin; at < comment.end; ++at) {
      if (code[at] != '\n') code[at] = ' ';
    }
  }
  return code;
}

bool NamesFunction(const std::string& source, const std::string& name) {
  const std::string code = WithoutComments(source);
  for (size_t at = code.find(name); at != std::string::npos; at = code.find(name, at + 1)) {
    const char before = at > 0 ? code[at - 1] : ' ';
    const bool is_inside_word = absl::ascii_isalnum(before) || before == '_';
    if (is_inside_word) continue;

    const size_t next = code.find_first_not_of(" \t\n", at + name.size());
    if (next != std::string::npos && code[next] == '(') return true;
  }
  return false;
}

std::string Essence(const std::string& source) {
  std::string text = WithoutComments(source);
  for (const Comment& comment : FindComments(source)) {
    if (comment.marked) absl::StrAppend(&text, "\n", WithoutComments(comment.body));
  }

  std::string essence;
  for (const absl::string_view line : absl::StrSplit(text, '\n', absl::SkipWhitespace())) {
    const std::vector<absl::string_view> words =
        absl::StrSplit(line, absl::ByAnyChar(" \t"), absl::SkipEmpty());
    absl::StrAppend(&essence, absl::StrJoin(words, " "), "\n");
  }
  return essence;
}

std::string PythonEssence(const std::string& source) {
  std::string essence;

  // Each round passes over a string, a comment, or one character of code.
  for (size_t at = 0; at < source.size();) {
    size_t end = at + 1;
    if (IsQuote(source[at])) {
      end = PythonStringEnd(source, at);
      essence.append(source, at, end - at);
    } else if (source[at] == '#') {
      end = std::min(source.find('\n', at), source.size());
    } else if (source[at] == '\n') {
      EndLine(essence);
    } else {
      essence += source[at];
    }
    at = end;
  }

  EndLine(essence);
  return essence;
}

}  // namespace kernseal
