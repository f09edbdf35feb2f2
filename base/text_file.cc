#include "base/text_file.h"

#include <unicode/unistr.h>

#include "absl/strings/match.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/strip.h"

namespace kernseal {
namespace {

// Only UTF-16 is decoded. Any other file keeps its bytes, valid UTF-8 or not, because a pack's
// digest covers them. ICU's own detection would let a submitter pick among rare decoders, such as
// UTF-7's.
std::string ToUtf8(absl::string_view bytes) {
  const bool is_utf16 = absl::StartsWith(bytes, "\xFF\xFE") || absl::StartsWith(bytes, "\xFE\xFF");
  if (!is_utf16) return std::string(absl::StripPrefix(bytes, "\xEF\xBB\xBF"));

  std::string text;
  return icu::UnicodeString(bytes.data(), static_cast<int32_t>(bytes.size()), "UTF-16")
      .toUTF8String(text);
}

}  // namespace

std::string NormalizeText(absl::string_view bytes) {
  std::string text = ToUtf8(bytes);

  absl::StrReplaceAll({{"\r\n", "\n"}, {"\r", "\n"}}, &text);
  if (!text.ends_with('\n')) text += '\n';
  return text;
}

}  // namespace kernseal
