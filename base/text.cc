#include "base/text.h"

#include <unicode/utf8.h>

#include <algorithm>
#include <numeric>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"

namespace kernseal {
namespace {

constexpr absl::string_view kReplacementCharacter = "\uFFFD";

// Longer names get no suggestion, since comparing two takes the product of their lengths.
constexpr size_t kLongestComparedName = 100;

// The length of the printable character that `text` starts with, or 0.
size_t PrintableLength(absl::string_view text) {
  size_t length = 0;
  UChar32 character = 0;
  // NOLINTNEXTLINE(bugprone-inc-dec-in-conditions): it lies within ICU's macro.
  U8_NEXT(text.data(), length, text.size(), character);

  const bool is_valid = character >= 0;
  const bool is_control = character < 0x20 || (character >= 0x7F && character < 0xA0);
  const bool is_layout = character == '\n' || character == '\t';
  return is_valid && (is_layout || !is_control) ? length : 0;
}

// Edits that turn one into the other, with a swap of neighbours as one edit.
size_t EditDistance(const std::string& a, const std::string& b) {
  // The last three rows of the table of distances between their beginnings.
  std::vector<size_t> two_above(b.size() + 1);
  std::vector<size_t> above(b.size() + 1);
  std::vector<size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);

  for (size_t i = 1; i <= a.size(); ++i) {
    two_above.swap(above);
    above.swap(row);
    row[0] = i;

    for (size_t j = 1; j <= b.size(); ++j) {
      const size_t by_replacing = above[j - 1] + (a[i - 1] != b[j - 1] ? 1 : 0);
      row[j] = std::min({above[j] + 1, row[j - 1] + 1, by_replacing});

      const bool swapped = i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1];
      if (swapped) row[j] = std::min(row[j], two_above[j - 2] + 1);
    }
  }
  return row.back();
}

bool IsWordCharacter(char c) { return absl::ascii_isalnum(c) || c == '_'; }

}  // namespace

std::string Printable(absl::string_view bytes, size_t limit) {
  std::string text;
  while (!bytes.empty()) {
    const size_t length = PrintableLength(bytes);
    const absl::string_view character =
        length > 0 ? bytes.substr(0, length) : kReplacementCharacter;
    if (text.size() + character.size() > limit)
      return absl::StrCat(text, "[cut at ", limit, " bytes]");

    absl::StrAppend(&text, character);
    bytes.remove_prefix(std::max<size_t>(length, 1));
  }
  return text;
}

std::string Suggestion(absl::string_view name, const std::vector<std::string>& candidates) {
  if (name.size() > kLongestComparedName) return "";
  const std::string lower_name = absl::AsciiStrToLower(name);

  // A near name differs in at most a third of the letters.
  const std::string* nearest = nullptr;
  size_t least_distance = name.size() / 3 + 1;
  for (const std::string& candidate : candidates) {
    if (candidate == name || candidate.size() > kLongestComparedName) continue;

    const size_t distance = EditDistance(lower_name, absl::AsciiStrToLower(candidate));
    if (distance < least_distance) {
      least_distance = distance;
      nearest = &candidate;
    }
  }

  return nearest == nullptr ? "" : absl::StrCat(" Did you mean '", *nearest, "'?");
}

std::string SizeText(uint64_t bytes) {
  if (bytes % limits::kGiB == 0) return absl::StrCat(bytes / limits::kGiB, " GiB");
  if (bytes % limits::kMiB == 0) return absl::StrCat(bytes / limits::kMiB, " MiB");
  if (bytes % limits::kKiB == 0) return absl::StrCat(bytes / limits::kKiB, " KiB");
  return absl::StrCat(bytes, " bytes");
}

bool IsPlainName(absl::string_view text) {
  if (text.empty() || text.size() > limits::kNameBytes || text == "." || text == "..") return false;
  return std::ranges::all_of(text,
                             [](char c) { return IsWordCharacter(c) || c == '-' || c == '.'; });
}

bool IsIdentifier(absl::string_view text) {
  if (text.empty() || absl::ascii_isdigit(text[0])) return false;
  return std::ranges::all_of(text, IsWordCharacter);
}

}  // namespace kernseal
