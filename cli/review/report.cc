#include "cli/review/report.h"

#include "absl/strings/ascii.h"
#include "cli/report.h"
#include "cli/terminal.h"

namespace kernseal {
namespace {

// An envelope is JSON of base64, so nothing in it can end the fence.
std::string FoldedReceipt(const std::string& receipt) {
  return absl::StrCat("<details><summary>Receipt</summary>\n\n```json\n",
                      absl::StripAsciiWhitespace(receipt), "\n```\n\n</details>\n");
}

}  // namespace

std::string ReviewMarkdown(const ReviewReport& review) {
  Table summary({"kernel", "result"});
  for (const ReviewedKernel& kernel : review.kernels) summary.Add({kernel.name, kernel.result});

  std::string text = absl::StrCat("# ", EscapeMarkdown(review.title), "\n\n", summary.Markdown());
  if (!review.notes.empty()) absl::StrAppend(&text, "\n", MarkdownList(review.notes));

  for (const ReviewedKernel& kernel : review.kernels) {
    if (!kernel.evaluation.has_verdict()) continue;

    absl::StrAppend(&text, "\n## ", EscapeMarkdown(kernel.name), "\n\n");
    absl::StrAppend(&text, VerdictMarkdown(kernel.evaluation.verdict()), "\n");
    absl::StrAppend(&text, FoldedReceipt(kernel.evaluation.receipt()));
  }
  return text;
}

}  // namespace kernseal
