#include "base/text_file.h"

#include <unicode/ucnv.h>
#include <unicode/unistr.h>

#include "absl/strings/str_replace.h"

namespace kernseal {
namespace {

// ICU reads the byte-order mark, and decodes what follows it. A file without one needs no decoding,
// and must get none: a pack's digest covers its bytes, valid UTF-8 or not.
std::string ToUtf8(absl::string_view bytes) {
  const auto size = static_cast<int32_t>(bytes.size());
  int32_t mark_size = 0;
  UErrorCode status = U_ZERO_ERROR;
  const char* encoding = ucnv_detectUnicodeSignature(bytes.data(), size, &mark_size, &status);
  if (encoding == nullptr) return std::string(bytes);

  std::string text;
  return icu::UnicodeString(bytes.data() + mark_size, size - mark_size, encoding)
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
