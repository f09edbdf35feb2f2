#include "evaluator/problem/source_text.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"

namespace kernseal {
namespace {

size_t After(const std::string& source, const std::string& closer, size_t from) {
  const size_t at = source.find(closer, from);
  return at == std::string::npos ? source.size() : at + closer.size();
}

// The end of the string or character literal that opens at `at`.
size_t LiteralEnd(const std::string& source, size_t at) {
  const char quote = source[at];
  if (quote == '\'' && at > 0 && absl::ascii_isxdigit(source[at - 1]))
    return at + 1;  // A digit separator.
  if (quote == '"' && at > 0 && source[at - 1] == 'R') {
    const std::string start = source.substr(at + 1, 17);
    const size_t open = start.find('(');
    if (open != std::string::npos) return After(source, ")" + start.substr(0, open) + "\"", at);
  }
  for (++at; at < source.size() && source[at] != quote && source[at] != '\n'; ++at)
    at += source[at] == '\\';
  return at + 1;
}

std::string Undecorated(absl::string_view body) {
  std::vector<absl::string_view> lines = absl::StrSplit(body, '\n');
  for (size_t i = 1; i < lines.size(); ++i) {
    lines[i] = absl::StripLeadingAsciiWhitespace(lines[i]);
    if (!lines[i].empty() && !absl::ConsumePrefix(&lines[i], "*")) return std::string(body);
  }
  return absl::StrJoin(lines, "\n");
}

void ReadMark(absl::string_view text, int line, Comment& comment) {
  absl::ConsumeSuffix(&text, "*/");
  while (absl::ConsumeSuffix(&text, "*")) {
  }
  const size_t word = std::min(text.find_first_not_of(" \t\n*!", 2), text.size());
  absl::string_view rest = text.substr(word);
  if (!absl::ConsumePrefix(&rest, "kernseal")) return;
  absl::ConsumePrefix(&rest, ":");
  if (!rest.empty() && !absl::ascii_isspace(rest[0])) return;
  comment.marked = true;
  comment.body = Undecorated(rest);
  comment.line = line + static_cast<int>(std::count(text.begin(), text.begin() + word, '\n'));
}

}  // namespace

std::vector<Comment> FindComments(const std::string& source) {
  std::vector<Comment> comments;
  int line = 1;
  for (size_t at = 0; at < source.size();) {
    size_t end = at + 1;
    if (source[at] == '"' || source[at] == '\'') {
      end = std::min(LiteralEnd(source, at), source.size());
    } else if (source.compare(at, 2, "//") == 0) {
      end = std::min(source.find('\n', at), source.size());
      comments.push_back({at, end});
    } else if (source.compare(at, 2, "/*") == 0) {
      end = After(source, "*/", at + 2);
      ReadMark(absl::string_view(source).substr(at, end - at), line,
               comments.emplace_back(Comment{at, end}));
    }
    line += static_cast<int>(std::count(source.data() + at, source.data() + end, '\n'));
    at = end;
  }
  return comments;
}

std::string WithoutComments(const std::string& source) {
  std::string code = source;
  for (const Comment& comment : FindComments(source)) {
    std::replace_if(
        code.data() + comment.begin, code.data() + comment.end, [](char c) { return c != '\n'; },
        ' ');
  }
  return code;
}

bool NamesFunction(const std::string& source, const std::string& name) {
  const std::string code = WithoutComments(source);
  for (size_t at = code.find(name); at != std::string::npos; at = code.find(name, at + 1)) {
    const size_t next = code.find_first_not_of(" \t\n", at + name.size());
    const bool starts = at == 0 || !(absl::ascii_isalnum(code[at - 1]) || code[at - 1] == '_');
    if (starts && next != std::string::npos && code[next] == '(') return true;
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
    absl::StrAppend(
        &essence,
        absl::StrJoin(absl::StrSplit(line, absl::ByAnyChar(" \t"), absl::SkipEmpty()), " "), "\n");
  }
  return essence;
}

std::string PythonEssence(const std::string& source) {
  std::string essence;
  const auto end_line = [&] {
    essence.erase(essence.find_last_not_of(" \t\n") + 1);
    if (!essence.empty()) essence += '\n';
  };
  for (size_t at = 0; at < source.size();) {
    size_t end = at + 1;
    if (source[at] == '"' || source[at] == '\'') {
      const std::string triple(3, source[at]);
      const std::string closer = source.compare(at, 3, triple) == 0 ? triple : triple.substr(2);
      end = at + closer.size();
      while (end < source.size() && source.compare(end, closer.size(), closer) != 0)
        end += source[end] == '\\' ? 2 : 1;
      end += closer.size();
    }
    if (source[at] == '#') {
      end = source.find('\n', at);
    } else if (source[at] == '\n') {
      end_line();
    } else {
      essence.append(source, at, end - at);
    }
    at = end;
  }
  end_line();
  return essence;
}

}  // namespace kernseal
