#include "server/pages/pages.h"

#include <system_error>

#include "base/file.h"
#include "base/limits.h"
#include "server/pages/view.h"

namespace kernseal {
namespace {

using pages::Object;

// Every template is a partial of the others, under its name with a '_' before it.
std::string Render(const std::map<std::string, std::string>& templates, const std::string& page,
                   Object view) {
  for (const auto& [name, text] : templates) {
    view["_" + name] = kainjow::mustache::partial([&text] { return text; });
  }

  kainjow::mustache::mustache parsed(templates.at(page));
  return parsed.render(view);
}

absl::StatusOr<std::string> ReadTemplate(const fs::path& path) {
  ASSIGN_OR_RETURN(std::string text, ReadFile(path, limits::kSmallFileBytes));

  const kainjow::mustache::mustache parsed(text);
  if (!parsed.is_valid()) return Internal(path.string(), ": ", parsed.error_message());
  return text;
}

}  // namespace

absl::StatusOr<Pages> Pages::Load(const Installation& installation) {
  const fs::path folder = installation.Data("pages");
  Pages loaded;

  // A folder that cannot be opened has no entries, and is reported below as lacking a template.
  std::error_code ignored;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, ignored)) {
    ASSIGN_OR_RETURN(const std::string text, ReadTemplate(entry.path()));
    loaded.templates_[entry.path().stem()] = text;
  }

  for (const char* page : {"boards", "board", "problem", "verdict", "review", "error"}) {
    if (!loaded.templates_.contains(page)) {
      return Unmet(folder.string(), " lacks the template ", page);
    }
  }
  return loaded;
}

std::string Pages::Boards(const std::vector<v1::BoardRecord>& records) const {
  pages::List boards;
  for (const v1::BoardRecord& record : records) boards.emplace_back(pages::SummaryView(record));
  return Render(templates_, "boards", {{"boards", pages::Items(boards)}});
}

std::string Pages::Board(const v1::BoardRecord& record, const std::vector<v1::Verdict>& runs,
                         const WorkOfCases& work) const {
  return Render(templates_, "board", pages::BoardView(record, runs, work));
}

std::string Pages::Problem(const v1::Board& board, const v1::Problem& problem) const {
  Object view = pages::ProblemView(problem);
  view["board"] = pages::Text(board.name());
  return Render(templates_, "problem", view);
}

std::string Pages::Verdict(const v1::Verdict& verdict, const std::string& receipt,
                           const v1::Submission& sources, const WorkOfCases& work) const {
  Object view = pages::VerdictView(verdict, sources, work);
  view["receipt"] = pages::Text(receipt);
  return Render(templates_, "verdict", view);
}

std::string Pages::Review(const ReviewReport& review) const {
  pages::List rows;
  pages::List verdicts;
  for (const ReviewedKernel& kernel : review.kernels) {
    rows.emplace_back(
        Object{{"name", pages::Text(kernel.name)}, {"result", pages::Text(kernel.result)}});
    if (!kernel.evaluation.has_verdict()) continue;

    Object view = pages::VerdictView(kernel.evaluation.verdict(), kernel.submission);
    view["receipt"] = pages::Text(kernel.evaluation.receipt());
    view["problem"] = pages::Text(kernel.name);
    view["id_prefix"] = absl::StrCat("kernel-", rows.size(), "-");
    verdicts.emplace_back(view);
  }

  const Object view{
      {"title", pages::Text(review.title)},
      {"remarks", pages::Sentences(review.notes)},
      {"rows", rows},
      {"verdicts", verdicts},
  };
  return Render(templates_, "review", view);
}

std::string Pages::Error(const std::string& message) const {
  return Render(templates_, "error", {{"message", pages::Text(message)}});
}

}  // namespace kernseal
