// Text as people save it, and as it is shown.

#include "base/text.h"

#include "base/text_file.h"
#include "tests/support/rig.h"

namespace kernseal {
namespace {

using namespace std::string_literals;

TEST(NormalizeText, DecodesWhatAByteOrderMarkAnnounces) {
  const std::string expected = "é\U0001D6FC\n";

  EXPECT_EQ(NormalizeText("\xEF\xBB\xBF" + expected), expected);
  EXPECT_EQ(NormalizeText("\xFF\xFE\xE9\x00\x35\xD8\xFC\xDE\r\x00\n\x00"s), expected);
  EXPECT_EQ(NormalizeText("\xFE\xFF\x00\xE9\xD8\x35\xDE\xFC"s), expected);
}

TEST(NormalizeText, KeepsTheBytesOfAFileThatIsNotUtf16) {
  const std::string invalid_utf8 = "caf\xE9\0!\n"s;
  EXPECT_EQ(NormalizeText(invalid_utf8), invalid_utf8);
  EXPECT_EQ(NormalizeText("\xEF\xBB\xBF" + invalid_utf8), invalid_utf8);

  const std::string like_utf7 = "+/v8-+AGE-\n";
  EXPECT_EQ(NormalizeText(like_utf7), like_utf7);
}

TEST(NormalizeText, EndsEveryLineAlike) {
  EXPECT_EQ(NormalizeText("a\r\nb\rc\nd"), "a\nb\nc\nd\n");
  EXPECT_EQ(NormalizeText(""), "\n");
  EXPECT_EQ(NormalizeText("\xFF\xFE"), "\n");
}

TEST(Printable, ReplacesEachByteOfWhatIsInvalidOrControlsATerminal) {
  EXPECT_EQ(Printable("a\té\U0001D6FC\n"), "a\té\U0001D6FC\n");

  EXPECT_EQ(Printable("\033[2J\x7F"), "\uFFFD[2J\uFFFD");
  EXPECT_EQ(Printable("\xC2\x9B"), "\uFFFD\uFFFD");  // The one-character form of an escape.
  EXPECT_EQ(Printable("\xC0\xAF"), "\uFFFD\uFFFD");  // An overlong slash.
  EXPECT_EQ(Printable("\xED\xA0\x80"), "\uFFFD\uFFFD\uFFFD");  // A surrogate.
  EXPECT_EQ(Printable("\xE2\x82"), "\uFFFD\uFFFD");            // Cut short.
}

TEST(Printable, CutsBetweenCharacters) {
  EXPECT_EQ(Printable("éé", 4), "éé");
  EXPECT_EQ(Printable("éé", 3), "é[cut at 3 bytes]");
}

}  // namespace
}  // namespace kernseal
