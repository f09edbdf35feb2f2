#include "base/text.h"

#include <algorithm>
#include <numeric>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/strip.h"
#include "base/limits.h"

namespace kernseal {
namespace {

constexpr absl::string_view kReplacement = "\xEF\xBF\xBD";

void AppendUtf8(unsigned code, std::string& text) {
  const int continuations = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
  const unsigned lead = continuations == 0 ? 0 : 0xFF80U >> continuations;
  text += static_cast<char>(lead | code >> (6 * continuations));
  for (int i = continuations - 1; i >= 0; --i)
    text += static_cast<char>(0x80 | (code >> (6 * i) & 0x3F));
}

std::string DecodeUtf16(absl::string_view bytes, bool big_endian) {
  const auto unit = [&](size_t at) -> unsigned {
    return static_cast<unsigned char>(bytes[at + !big_endian]) << 8 |
           static_cast<unsigned char>(bytes[at + big_endian]);
  };
  std::string text;
  for (size_t at = 0; at + 1 < bytes.size(); at += 2) {
    unsigned code = unit(at);
    if (code >> 10 == 0x36 && at + 3 < bytes.size()) {
      at += 2;
      code = 0x10000 + ((code & 0x3FF) << 10 | (unit(at) & 0x3FF));
    }
    AppendUtf8(code, text);
  }
  return text;
}

// The length of the printable character that `text` starts with, or 0.
size_t PrintableLength(absl::string_view text) {
  const unsigned lead = static_cast<unsigned char>(text[0]);
  if (lead < 0x80) return (lead >= 0x20 && lead != 0x7F) || lead == '\n' || lead == '\t' ? 1 : 0;
  const size_t length = 2 + (lead >= 0xE0) + (lead >= 0xF0);
  if (lead < 0xC2 || lead > 0xF4 || text.size() < length) return 0;
  unsigned code = lead & (0x7FU >> length);
  for (size_t i = 1; i < length; ++i) {
    if ((text[i] & 0xC0) != 0x80) return 0;
    code = code << 6 | (text[i] & 0x3F);
  }
  constexpr unsigned kLeast[] = {0, 0, 0xA0, 0x800, 0x10000};
  return code >= kLeast[length] && code <= 0x10FFFF && code >> 11 != 0x1B ? length : 0;
}

// Edits that turn one into the other, with a swap of neighbours as one edit.
size_t Distance(const std::string& a, const std::string& b) {
  std::vector<size_t> older(b.size() + 1);
  std::vector<size_t> old(b.size() + 1);
  std::vector<size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (size_t i = 1; i <= a.size(); ++i) {
    older.swap(old);
    old.swap(row);
    row[0] = i;
    for (size_t j = 1; j <= b.size(); ++j) {
      row[j] = std::min({old[j] + 1, row[j - 1] + 1, old[j - 1] + (a[i - 1] != b[j - 1])});
      if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
        row[j] = std::min(row[j], older[j - 2] + 1);
    }
  }
  return row.back();
}

}  // namespace

std::string NormalizeText(absl::string_view bytes) {
  std::string text;
  if (absl::ConsumePrefix(&bytes, "\xFF\xFE")) {
    text = DecodeUtf16(bytes, false);
  } else if (absl::ConsumePrefix(&bytes, "\xFE\xFF")) {
    text = DecodeUtf16(bytes, true);
  } else {
    text = std::string(absl::StripPrefix(bytes, "\xEF\xBB\xBF"));
  }
  absl::StrReplaceAll({{"\r\n", "\n"}, {"\r", "\n"}}, &text);
  if (!absl::EndsWith(text, "\n")) text += '\n';
  return text;
}

std::string Printable(absl::string_view bytes, size_t limit) {
  std::string text;
  while (!bytes.empty()) {
    const size_t length = PrintableLength(bytes);
    const absl::string_view character = length > 0 ? bytes.substr(0, length) : kReplacement;
    if (text.size() + character.size() > limit)
      return absl::StrCat(text, "[cut at ", limit, " bytes]");
    absl::StrAppend(&text, character);
    bytes.remove_prefix(std::max<size_t>(length, 1));
  }
  return text;
}

std::string Suggestion(absl::string_view name, const std::vector<std::string>& candidates) {
  constexpr size_t kLongest = 100;
  if (name.size() > kLongest) return "";
  const std::string* best = nullptr;
  size_t least = name.size() / 3 + 1;
  for (const std::string& candidate : candidates) {
    if (candidate == name || candidate.size() > kLongest) continue;
    const size_t distance = Distance(absl::AsciiStrToLower(name), absl::AsciiStrToLower(candidate));
    if (distance < least) {
      least = distance;
      best = &candidate;
    }
  }
  return best == nullptr ? "" : absl::StrCat(" Did you mean '", *best, "'?");
}

std::string SizeText(uint64_t bytes) {
  if (bytes % limits::kGiB == 0) return absl::StrCat(bytes / limits::kGiB, " GiB");
  if (bytes % limits::kMiB == 0) return absl::StrCat(bytes / limits::kMiB, " MiB");
  if (bytes % limits::kKiB == 0) return absl::StrCat(bytes / limits::kKiB, " KiB");
  return absl::StrCat(bytes, " bytes");
}

bool IsPlainName(absl::string_view text) {
  return !text.empty() && text.size() <= limits::kNameBytes && text != "." && text != ".." &&
         std::ranges::all_of(text, [](char c) {
           return absl::ascii_isalnum(c) || c == '_' || c == '-' || c == '.';
         });
}

bool IsIdentifier(absl::string_view text) {
  return !text.empty() && !absl::ascii_isdigit(text[0]) &&
         std::ranges::all_of(text, [](char c) { return absl::ascii_isalnum(c) || c == '_'; });
}

}  // namespace kernseal
