#include "evaluator/frontend/toolchain/ptxas_errors.h"

#include <algorithm>
#include <optional>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"

namespace kernseal {
namespace {

using PtxLines = std::vector<absl::string_view>;

struct ErrorInPtx {
  size_t line = 0;
  std::string message;
};

// Such as "ptxas application ptx input, line 55; error   : Unknown modifier '.x'".
std::optional<ErrorInPtx> ReadErrorInPtx(absl::string_view text) {
  const std::vector<absl::string_view> at_line =
      absl::StrSplit(text, absl::MaxSplits(", line ", 1));
  if (!absl::StartsWith(text, "ptxas") || at_line.size() != 2) return std::nullopt;

  const std::vector<absl::string_view> parts =
      absl::StrSplit(at_line[1], absl::MaxSplits(absl::ByAnyChar(";:"), 2));
  ErrorInPtx error;
  if (parts.size() != 3 || !absl::SimpleAtoi(parts[0], &error.line)) return std::nullopt;
  if (absl::StrContains(parts[1], "warning")) return std::nullopt;

  error.message = std::string(absl::StripAsciiWhitespace(parts[2]));
  return error;
}

std::vector<absl::string_view> DirectiveWords(absl::string_view line) {
  return absl::StrSplit(line, absl::ByAnyChar(" \t,"), absl::SkipEmpty());
}

// From a line such as `.file 1 "add.cu"`. Empty if there is none of that number.
absl::string_view FileOfNumber(const PtxLines& ptx, absl::string_view number) {
  for (const absl::string_view line : ptx) {
    if (!absl::StrContains(line, ".file")) continue;

    const std::vector<absl::string_view> words = DirectiveWords(line);
    const std::vector<absl::string_view> quoted = absl::StrSplit(line, '"');
    if (quoted.size() > 2 && words.size() > 2 && words[1] == number) return quoted[1];
  }
  return "";
}

// The longest of the files' names with which the path ends. Empty if there is none.
std::string NameOfPath(absl::string_view path, const std::vector<wire::Source>& files) {
  std::string name;
  for (const wire::Source& file : files) {
    const bool is_longer = file.name().size() > name.size();
    if (is_longer && absl::EndsWith(path, "/" + file.name())) name = file.name();
  }
  return name;
}

// Such as "add.cu(7)", from the nearest `.loc FILE LINE COLUMN` above that is in the submission.
// Where a function of the toolkit's is inlined, the `.loc` of its caller stands above its own.
std::string PlaceAbove(const PtxLines& ptx, size_t line, const std::vector<wire::Source>& files) {
  constexpr int kMostInlinedCalls = 32;

  int looked_at = 0;
  for (size_t i = std::min(line, ptx.size()); i > 0 && looked_at < kMostInlinedCalls; --i) {
    const std::vector<absl::string_view> words = DirectiveWords(ptx[i - 1]);
    if (words.size() < 3 || words[0] != ".loc") continue;
    ++looked_at;

    const std::string file = NameOfPath(FileOfNumber(ptx, words[1]), files);
    if (!file.empty()) return absl::StrCat(file, "(", words[2], ")");
  }
  return "";
}

}  // namespace

bool HasErrorInPtx(const std::string& log) {
  const PtxLines lines = absl::StrSplit(log, '\n');
  return std::ranges::any_of(lines, [](auto line) { return ReadErrorInPtx(line).has_value(); });
}

std::string PlaceErrorsInSource(const std::string& log, const std::string& ptx,
                                const std::vector<wire::Source>& files) {
  const PtxLines ptx_lines = absl::StrSplit(ptx, '\n');

  std::vector<std::string> lines = absl::StrSplit(log, '\n');
  for (std::string& line : lines) {
    const std::optional<ErrorInPtx> error = ReadErrorInPtx(line);
    if (!error) continue;

    const std::string place = PlaceAbove(ptx_lines, error->line, files);
    if (!place.empty()) line = absl::StrCat(place, ": error: ptxas: ", error->message);
  }
  return absl::StrJoin(lines, "\n");
}

}  // namespace kernseal
