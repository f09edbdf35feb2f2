// The view of a problem: its statement, tensors, dimensions and cases.

#include <cstddef>
#include <map>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "server/pages/view.h"

namespace kernseal::pages {
namespace {

// Whether a block of Markdown is a list, a table or indented.
bool NeedsItsLines(const std::string& block) {
  for (const char* start : {"- ", "* ", "1. ", "|", " "}) {
    if (block.starts_with(start)) return true;
  }
  return absl::StrContains(block, "\n- ");
}

size_t CountFences(const std::string& block) {
  const std::vector<std::string> pieces = absl::StrSplit(block, "```");
  return pieces.size() - 1;
}

// A paragraph's text and its code spans, by turns.
List SpansView(const std::string& block) {
  // Printable puts three bytes in place of a bad one, so with this much room it cuts nothing.
  constexpr size_t kMostGrowth = 3;

  List spans;
  bool is_code = false;
  for (const absl::string_view span : absl::StrSplit(block, '`')) {
    const std::string text = Printable(span, span.size() * kMostGrowth);
    spans.emplace_back(Object{{"text", text}, {"code", is_code}});
    is_code = !is_code;
  }
  return spans;
}

// Of Markdown, only paragraphs and code spans are shown as such. Any other block keeps its lines.
List ParagraphsView(const std::string& markdown) {
  List paragraphs;
  bool in_fence = false;
  for (const absl::string_view piece : absl::StrSplit(markdown, "\n\n", absl::SkipWhitespace())) {
    const std::string block(absl::StripPrefix(piece, "\n"));
    const size_t fences = CountFences(block);
    const bool preformatted = in_fence || fences > 0 || NeedsItsLines(block);

    paragraphs.emplace_back(Object{
        {"preformatted", Text(preformatted ? block : "")},
        {"spans", SpansView(block)},
    });

    // Fenced code can have blank lines, and so go on into the next block.
    if (fences % 2 == 1) in_fence = !in_fence;
  }
  return paragraphs;
}

List TensorsView(const v1::Problem& problem) {
  List tensors;
  for (const v1::Problem::Tensor& tensor : problem.tensors()) {
    tensors.emplace_back(Object{
        {"name", Text(tensor.name())},
        {"type", Text(tensor.type())},
        {"role", Text(tensor.role())},
        {"shape", Text(absl::StrJoin(tensor.shape(), ", "))},
        {"hot", tensor.hot()},
        {"weight", tensor.weight()},
    });
  }
  return tensors;
}

List DimensionsView(const v1::Problem& problem) {
  List dimensions;
  for (const v1::Problem::Dimension& dimension : problem.dimensions()) {
    std::string multiple_of;
    if (dimension.multiple_of() > 1) multiple_of = absl::StrCat(dimension.multiple_of());

    dimensions.emplace_back(Object{
        {"name", Text(dimension.name())},
        {"min", absl::StrCat(dimension.min())},
        {"max", absl::StrCat(dimension.max())},
        {"multiple_of", Text(multiple_of)},
    });
  }
  return dimensions;
}

List CasesView(const v1::Problem& problem) {
  List cases;
  for (const v1::Problem::Case& problem_case : problem.cases()) {
    cases.emplace_back(Object{
        {"name", Text(problem_case.name())},
        {"shape", Text(ShapeText(problem_case.dimensions()))},
        {"scored", problem_case.scored()},
    });
  }
  return cases;
}

// Such as "alpha = 2, eps = 1e-05".
std::string ScalarsText(const v1::Problem& problem) {
  const std::map<std::string, double> sorted(problem.scalars().begin(), problem.scalars().end());
  return absl::StrJoin(sorted, ", ", absl::PairFormatter(" = "));
}

}  // namespace

Object ProblemView(const v1::Problem& problem) {
  return {
      {"name", Text(problem.name())},
      {"title", Text(problem.title())},
      {"digest", Text(problem.digest())},

      {"statement", Text(problem.statement())},
      {"paragraphs", ParagraphsView(problem.statement())},
      {"starter", Text(problem.starter())},
      {"skeleton", Text(problem.skeleton())},
      {"launcher", Text(problem.launcher())},

      {"rule", Text(problem.rule())},
      {"baseline", Text(problem.baseline())},
      {"requirement", Text(problem.requirement())},
      {"profiles", Text(absl::StrJoin(problem.profiles(), ", "))},

      {"scalars", Text(ScalarsText(problem))},
      {"tensors", TensorsView(problem)},
      {"dimensions", Items(DimensionsView(problem))},
      {"cases", CasesView(problem)},
  };
}

}  // namespace kernseal::pages
