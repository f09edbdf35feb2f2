// kernseal problems, and kernseal problem show, new, admit and push.

#include <algorithm>

#include "absl/strings/str_format.h"
#include "base/installation.h"
#include "base/log.h"
#include "base/text.h"
#include "cli/client.h"
#include "cli/commands.h"
#include "cli/report.h"
#include "cli/terminal.h"
#include "evaluator/judge/evaluator.h"
#include "evaluator/problem/admission_file.h"
#include "evaluator/problem/catalogue.h"
#include "server/attest/receipt.h"

namespace kernseal {
namespace {

absl::StatusOr<std::vector<v1::Problem>> LocalProblems(const Machine& machine) {
  ASSIGN_OR_RETURN(const Catalogue catalogue, Catalogue::Load(machine.AllProblemFolders()));
  std::vector<v1::Problem> problems;
  for (const auto& [name, problem] : catalogue.problems()) {
    const absl::Status status = problem.ok() ? CheckAdmitted(*problem, true) : problem.status();
    if (status.ok()) {
      problems.push_back(PublicView(*problem));
    } else {
      Log(status.message());
    }
  }
  return problems;
}

absl::StatusOr<v1::Problem> LocalProblem(const std::string& name, const Machine& machine) {
  ASSIGN_OR_RETURN(const Catalogue catalogue, Catalogue::Load(machine.AllProblemFolders()));
  ASSIGN_OR_RETURN(const Problem* problem, catalogue.Find(name));
  return PublicView(*problem);
}

absl::StatusOr<std::vector<v1::Problem>> ServedProblems(const Remote& remote) {
  ASSIGN_OR_RETURN(const auto client, Client::Connect(remote));
  std::vector<v1::Problem> problems;
  v1::ListProblemsRequest request;
  do {
    ASSIGN_OR_RETURN(const auto page, client->Call<v1::ListProblemsResponse>(request));
    problems.insert(problems.end(), page.problems().begin(), page.problems().end());
    request.set_page_token(page.next_page_token());
  } while (!request.page_token().empty());
  return problems;
}

absl::StatusOr<v1::Problem> ServedProblem(const std::string& name, const Remote& remote) {
  ASSIGN_OR_RETURN(const auto client, Client::Connect(remote));
  v1::GetProblemRequest request;
  request.set_name(Printable(name));
  ASSIGN_OR_RETURN(const auto response, client->Call<v1::GetProblemResponse>(request));
  return response.problem();
}

std::string Share(double share) { return absl::StrFormat("%.3g", share); }

// For each case and profile: the honest member and the wrong one that come nearest to the limit.
Table NearestMargins(const std::vector<Margin>& margins) {
  std::map<std::pair<std::string, std::string>, std::array<const Margin*, 2>> nearest;
  for (const Margin& margin : margins) {
    const Margin*& kept = nearest[{margin.case_name, margin.profile}][margin.honest ? 0 : 1];
    if (kept == nullptr || (margin.share > kept->share) == margin.honest) kept = &margin;
  }
  Table table({"case", "profile", "worst honest", "", "least wrong", ""});
  for (const auto& [place, sides] : nearest) {
    std::vector<std::string> row = {place.first == "*" ? "(unscored)" : place.first, place.second};
    for (const Margin* margin : sides) {
      if (margin != nullptr) row.insert(row.end(), {Share(margin->share), margin->member});
    }
    table.Add(std::move(row));
  }
  return table;
}

Table AllMargins(const std::vector<Margin>& margins) {
  Table table({"case", "profile", "set", "member", "error"});
  for (const Margin& margin : margins) {
    table.Add({margin.case_name == "*" ? "(unscored)" : margin.case_name, margin.profile,
               margin.honest ? "honest" : "wrong", margin.member, Share(margin.share)});
  }
  return table;
}

// A damaged admission must not stand in the way of a new one.
absl::StatusOr<Problem> LoadForAdmission(const fs::path& folder) {
  absl::StatusOr<Pack> pack = ReadPack(folder);
  if (!pack.ok()) return Invalid(pack.status().message());
  pack->erase(kAdmissionFile);
  absl::StatusOr<Problem> problem = ParseProblem(RealPath(folder).filename(), *std::move(pack));
  return problem.ok() ? problem : WithContext(problem.status(), folder.string());
}

// Whether the pack has an admission from a GPU that still holds, which one under emulation must not
// replace.
bool AdmittedOnGpu(const fs::path& folder) {
  const absl::StatusOr<Problem> problem = LoadProblem(folder);
  return problem.ok() && CheckAdmitted(*problem, false).ok();
}

}  // namespace

ExitCode ListProblems(const Remote& remote, bool json, const Machine& machine) {
  ASSIGN_OR_RETURN(const auto problems,
                   remote.server.empty() ? LocalProblems(machine) : ServedProblems(remote));
  Table table({"problem", "title", "tensors"});
  v1::ListProblemsResponse list;
  for (const v1::Problem& problem : problems) {
    table.Add({problem.name(), problem.title(), Signature(problem)});
    v1::Problem& listed = *list.add_problems() = problem;
    listed.clear_statement();
    listed.clear_starter();
  }
  Print(json ? ToJson(list) + "\n" : table.Text());
  return kExitPassed;
}

ExitCode PushProblems(const std::vector<std::string>& folders, const Remote& remote) {
  ASSIGN_OR_RETURN(const auto client, Client::Connect(remote));
  for (const std::string& folder : folders) {
    const absl::StatusOr<Problem> problem = LoadProblem(folder);
    if (!problem.ok()) return Invalid(problem.status().message());
    v1::PushProblemRequest request;
    request.set_name(problem->name);
    request.mutable_files()->insert(problem->pack.begin(), problem->pack.end());
    ASSIGN_OR_RETURN(const auto response, client->Call<v1::PushProblemResponse>(request));
    Print(absl::StrCat("Pushed ", response.problem().name(), ", digest ",
                       response.problem().digest(), "\n"));
  }
  return kExitPassed;
}

ExitCode ShowProblem(const std::string& name, const Remote& remote, bool json, bool starter,
                     const Machine& machine) {
  ASSIGN_OR_RETURN(const v1::Problem problem, remote.server.empty() ? LocalProblem(name, machine)
                                                                    : ServedProblem(name, remote));
  if (starter && problem.starter().empty()) return Invalid(problem.name(), " has no starter");
  Print(starter ? problem.starter() : json ? ToJson(problem) + "\n" : ProblemText(problem));
  return kExitPassed;
}

ExitCode NewProblem(const std::string& folder) {
  std::error_code error;
  if (Exists(folder) && !fs::is_empty(folder, error)) return Invalid(folder, " exists already");
  ASSIGN_OR_RETURN(const Pack pack, ReadPack(Installation::OfThisProgram().Data("pack_template")));
  RETURN_IF_ERROR(ParseProblem(RealPath(folder).filename(), pack).status());
  RETURN_IF_ERROR(WritePack(folder, pack));
  Print(absl::StrCat("Wrote a working pack to ", folder,
                     ". Edit it, then run: kernseal problem admit ", folder, "\n"));
  return kExitPassed;
}

ExitCode AdmitProblems(const std::vector<std::string>& folders, bool all_margins,
                       const Machine& machine) {
  std::vector<Problem> problems;
  for (const std::string& folder : folders) {
    ASSIGN_OR_RETURN(problems.emplace_back(), LoadForAdmission(folder));
  }
  ASSIGN_OR_RETURN(const auto evaluator, machine.OpenEvaluator());
  int code = kExitPassed;
  for (size_t i = 0; i < problems.size(); ++i) {
    ProgressLine progress;
    const Control control{
        [&](const std::string& text) { progress.Show(problems[i].name + ": " + text); }};
    const absl::StatusOr<AdmissionReport> report = evaluator->Admit(problems[i], control);
    progress.Show("");
    RETURN_IF_ERROR(WithContext(report.status(), folders[i]));
    const Admission& admission = report->admission;
    std::string text = absl::StrCat(admission.objections.empty() ? "ADMITTED  " : "NOT ADMITTED  ",
                                    problems[i].name, " on ", admission.device, "\n");
    for (const std::string& objection : admission.objections)
      absl::StrAppend(&text, "- ", objection, "\n");
    if (!report->margins.empty()) {
      absl::StrAppend(
          &text, "\nErrors as a share of what is allowed, where more than 1 fails:\n",
          (all_margins ? AllMargins(report->margins) : NearestMargins(report->margins)).Text());
    }
    if (admission.emulated && AdmittedOnGpu(folders[i])) {
      text += "The pack keeps the admission that it has from a GPU.\n";
    } else {
      RETURN_IF_ERROR(ReplaceFile(fs::path(folders[i]) / kAdmissionFile, ToJson(admission)));
      if (admission.emulated && admission.objections.empty())
        text += "To be scored, it must be admitted on a GPU too.\n";
    }
    Print(text + (i + 1 < problems.size() ? "\n" : ""));
    if (!admission.objections.empty()) code = kExitRejected;
  }
  return code;
}

}  // namespace kernseal
