#include "server/pages/pages.h"

#include <cmath>

#include "absl/strings/match.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "base/limits.h"
#include "server/pages/view.h"

namespace kernseal {
namespace pages {

Axis::Axis(const std::vector<double>& values) {
  std::vector<double> finite = values;
  std::erase_if(finite, [](double value) { return !std::isfinite(value); });
  if (finite.empty()) return;
  const auto [least, most] = std::ranges::minmax(finite);
  const double room =
      std::max({0.06 * (most - least), 1e-12 * std::abs(most), least == most ? 0.01 : 0});
  low_ = least - room;
  high_ = most + room;
}

std::string Axis::Place(double value) const { return Length(low_, value); }

std::string Axis::Length(double from, double to) const {
  const double share = (to - from) / (high_ - low_);
  return Fixed(100 * (share > 0 ? std::min(share, 1.0) : 0), 2);
}

List Axis::Ticks() const {
  constexpr int kMost = 7;
  const double rough = (high_ - low_) / kMost;
  const double power = std::pow(10, std::floor(std::log10(rough)));
  const double step = power * (rough > 5 * power   ? 10
                               : rough > 2 * power ? 5
                               : rough > power     ? 2
                                                   : 1);
  const int digits = std::clamp(static_cast<int>(std::ceil(-std::log10(step) - 1e-9)), 0, 9);
  List ticks;
  for (int i = 0; i <= kMost; ++i) {
    const double value = (std::ceil(low_ / step) + i) * step;
    if (value <= high_)
      ticks.emplace_back(Object{{"place", Place(value)}, {"label", Fixed(value + 0.0, digits)}});
  }
  return ticks;
}

namespace {

// Of Markdown, only paragraphs and code spans are shown as such. Any other block keeps its lines.
List Paragraphs(const std::string& markdown) {
  List paragraphs;
  bool fenced = false;
  for (const absl::string_view piece : absl::StrSplit(markdown, "\n\n", absl::SkipWhitespace())) {
    const std::string block(absl::StripPrefix(piece, "\n"));
    const std::vector<std::string> fences = absl::StrSplit(block, "```");
    const bool preformatted = fenced || fences.size() > 1 || block.starts_with("- ") ||
                              block.starts_with("* ") || block.starts_with("1. ") ||
                              block.starts_with('|') || block.starts_with(' ') ||
                              absl::StrContains(block, "\n- ");
    fenced = fenced != (fences.size() % 2 == 0);
    List spans;
    for (const absl::string_view span : absl::StrSplit(block, '`'))
      spans.emplace_back(
          Object{{"text", Printable(span, span.size() * 3)}, {"code", spans.size() % 2 == 1}});
    paragraphs.emplace_back(
        Object{{"preformatted", Text(preformatted ? block : "")}, {"spans", spans}});
  }
  return paragraphs;
}

}  // namespace

Object ProblemView(const v1::Problem& problem) {
  List tensors;
  for (const v1::Problem::Tensor& tensor : problem.tensors()) {
    tensors.emplace_back(Object{{"name", Text(tensor.name())},
                                {"type", Text(tensor.type())},
                                {"role", Text(tensor.role())},
                                {"shape", Text(absl::StrJoin(tensor.shape(), ", "))},
                                {"hot", tensor.hot()},
                                {"weight", tensor.weight()}});
  }
  List dimensions;
  for (const v1::Problem::Dimension& dimension : problem.dimensions()) {
    dimensions.emplace_back(
        Object{{"name", Text(dimension.name())},
               {"min", absl::StrCat(dimension.min())},
               {"max", absl::StrCat(dimension.max())},
               {"multiple_of",
                Text(dimension.multiple_of() > 1 ? absl::StrCat(dimension.multiple_of()) : "")}});
  }
  List cases;
  for (const v1::Problem::Case& shape : problem.cases())
    cases.emplace_back(Object{{"name", Text(shape.name())},
                              {"shape", Text(ShapeText(shape.dimensions()))},
                              {"scored", shape.scored()}});
  const std::map<std::string, double> scalars(problem.scalars().begin(), problem.scalars().end());
  return {{"name", Text(problem.name())},
          {"title", Text(problem.title())},
          {"digest", Text(problem.digest())},
          {"statement", Text(problem.statement())},
          {"paragraphs", Paragraphs(problem.statement())},
          {"starter", Text(problem.starter())},
          {"launcher", Text(problem.launcher())},
          {"rule", Text(problem.rule())},
          {"baseline", Text(problem.baseline())},
          {"requirement", Text(problem.requirement())},
          {"profiles", Text(absl::StrJoin(problem.profiles(), ", "))},
          {"scalars", Text(absl::StrJoin(scalars, ", ", absl::PairFormatter(" = ")))},
          {"tensors", tensors},
          {"dimensions", Items(dimensions)},
          {"cases", cases}};
}

}  // namespace pages

namespace {

using pages::Object;

// Every template is a partial of the others.
std::string Render(const std::map<std::string, std::string>& templates, const std::string& page,
                   Object view) {
  for (const auto& [name, text] : templates)
    view["_" + name] = kainjow::mustache::partial([&text] { return text; });
  return kainjow::mustache::mustache(templates.at(page)).render(view);
}

}  // namespace

absl::StatusOr<Pages> Pages::Load(const Installation& installation) {
  Pages loaded;
  std::error_code error;
  for (const fs::directory_entry& entry :
       fs::directory_iterator(installation.Data("pages"), error)) {
    ASSIGN_OR_RETURN(const std::string text, ReadFile(entry.path(), limits::kSmallFileBytes));
    if (const kainjow::mustache::mustache parsed(text); !parsed.is_valid())
      return Internal(entry.path().string(), ": ", parsed.error_message());
    loaded.templates_[entry.path().stem()] = text;
  }
  for (const char* page : {"boards", "board", "problem", "verdict", "error"}) {
    if (!loaded.templates_.contains(page))
      return Unmet(installation.Data("pages").string(), " lacks the template ", page);
  }
  return loaded;
}

std::string Pages::Boards(const std::vector<v1::BoardRecord>& records) const {
  pages::List boards;
  for (const v1::BoardRecord& record : records) boards.emplace_back(pages::SummaryView(record));
  return Render(templates_, "boards", {{"boards", pages::Items(boards)}});
}

std::string Pages::Board(const v1::BoardRecord& record,
                         const std::vector<v1::Verdict>& runs) const {
  return Render(templates_, "board", pages::BoardView(record, runs));
}

std::string Pages::Problem(const v1::Board& board, const v1::Problem& problem) const {
  Object view = pages::ProblemView(problem);
  view["board"] = pages::Text(board.name());
  return Render(templates_, "problem", view);
}

std::string Pages::Verdict(const v1::Verdict& verdict, const std::string& receipt,
                           const v1::Submission& sources) const {
  Object view = pages::VerdictView(verdict, sources);
  view["receipt"] = pages::Text(receipt);
  return Render(templates_, "verdict", view);
}

std::string Pages::Error(const std::string& message) const {
  return Render(templates_, "error", {{"message", pages::Text(message)}});
}

}  // namespace kernseal
