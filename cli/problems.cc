// kernseal problems, and kernseal problem show, new, admit, push and withdraw.

#include <map>
#include <utility>

#include "absl/strings/str_format.h"
#include "base/installation.h"
#include "base/log.h"
#include "base/text.h"
#include "cli/client.h"
#include "cli/commands.h"
#include "cli/problem_text.h"
#include "cli/terminal.h"
#include "evaluator/judge/evaluator.h"
#include "evaluator/problem/admission_file.h"
#include "evaluator/problem/catalogue.h"
#include "server/attest/receipt.h"

namespace kernseal {
namespace {

// Leaves out, and logs, each that does not load or is not admitted.
absl::StatusOr<std::vector<v1::Problem>> LocalProblems(const Machine& machine) {
  ASSIGN_OR_RETURN(const Catalogue catalogue, Catalogue::Load(machine.AllProblemFolders()));

  std::vector<v1::Problem> problems;
  for (const auto& [name, problem] : catalogue.problems()) {
    const absl::Status status =
        problem.ok() ? CheckAdmitted(*problem, /*emulated=*/true) : problem.status();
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

std::string ShareText(double share) { return absl::StrFormat("%.3g", share); }

// An admission keeps all the cases that are not scored under one name.
std::string CaseLabel(const std::string& name) { return name == "*" ? "(unscored)" : name; }

// The members that come nearest to the limit, from either side. Null for a side that has none.
struct NearestMembers {
  const Margin* worst_honest = nullptr;
  const Margin* least_wrong = nullptr;

  // The margin must outlive this.
  void Consider(const Margin& margin) {
    const Margin*& kept = margin.honest ? worst_honest : least_wrong;
    if (kept == nullptr) {
      kept = &margin;
      return;
    }

    const bool is_larger = margin.share > kept->share;
    const bool is_nearer = margin.honest ? is_larger : !is_larger;
    if (is_nearer) kept = &margin;
  }
};

// One row for each case and profile.
Table NearestMargins(const std::vector<Margin>& margins) {
  using CaseAndProfile = std::pair<std::string, std::string>;
  std::map<CaseAndProfile, NearestMembers> nearest;
  for (const Margin& margin : margins) {
    nearest[{margin.case_name, margin.profile}].Consider(margin);
  }

  Table table({"case", "profile", "worst honest", "", "least wrong", ""});
  for (const auto& [key, members] : nearest) {
    const auto& [case_name, profile] = key;
    std::vector<std::string> row = {CaseLabel(case_name), profile};
    for (const Margin* margin : {members.worst_honest, members.least_wrong}) {
      if (margin != nullptr) row.insert(row.end(), {ShareText(margin->share), margin->member});
    }
    table.Add(std::move(row));
  }
  return table;
}

Table AllMargins(const std::vector<Margin>& margins) {
  Table table({"case", "profile", "set", "member", "error"});
  for (const Margin& margin : margins) {
    const char* set = margin.honest ? "honest" : "wrong";
    const std::string error = ShareText(margin.share);
    table.Add({CaseLabel(margin.case_name), margin.profile, set, margin.member, error});
  }
  return table;
}

std::string StrengthText(const Strength& strength) {
  if (strength.case_name.empty()) {
    return "\nIt has no [domain], so a kernel that is right only on its profiles passes.\n";
  }

  Table table({"a shortcut that", "is caught by", ""});
  for (const Shortcut& shortcut : strength.shortcuts) {
    const char* const remark = shortcut.caught == 0 ? "the domain may be too narrow" : "";
    table.Add({shortcut.name, absl::StrCat(shortcut.caught), remark});
  }
  return absl::StrCat("\nOf ", strength.launches, " stress launches on case ", strength.case_name,
                      ", the honest set gets ", strength.fair, " right:\n", table.Text());
}

std::string AdmissionText(const std::string& name, const AdmissionReport& report,
                          bool all_margins) {
  const Admission& admission = report.admission;
  const char* result = admission.objections.empty() ? "ADMITTED" : "NOT ADMITTED";
  std::string text = absl::StrCat(result, "  ", name, " on ", admission.device, "\n");
  for (const std::string& objection : admission.objections) {
    absl::StrAppend(&text, "- ", objection, "\n");
  }

  if (!report.margins.empty()) {
    const Table table = all_margins ? AllMargins(report.margins) : NearestMargins(report.margins);
    text += "\nErrors as a share of what is allowed, where more than 1 fails:\n";
    text += table.Text();
  }
  if (admission.objections.empty()) text += StrengthText(report.strength);
  return text;
}

// A damaged admission must not stand in the way of a new one.
absl::StatusOr<Problem> LoadForAdmission(const fs::path& folder) {
  absl::StatusOr<Pack> pack = ReadPack(folder);
  if (!pack.ok()) return Invalid(pack.status().message());
  pack->erase(kAdmissionFile);

  const std::string name = RealPath(folder).filename();
  absl::StatusOr<Problem> problem = ParseProblem(name, *std::move(pack));
  if (!problem.ok()) return WithContext(problem.status(), folder.string());
  return problem;
}

absl::StatusOr<AdmissionReport> AdmitWithProgress(Evaluator& evaluator, const Problem& problem) {
  ProgressLine progress;
  const auto show_progress = [&](const std::string& text) {
    progress.Show(problem.name + ": " + text);
  };
  return evaluator.Admit(problem, Control{.progress = show_progress, .thorough = true});
}

// Whether the pack has an admission from a GPU that still holds.
bool AdmittedOnGpu(const fs::path& folder) {
  const absl::StatusOr<Problem> problem = LoadProblem(folder);
  return problem.ok() && CheckAdmitted(*problem, /*emulated=*/false).ok();
}

// Writes it into the pack, but never one from emulation over one from a GPU. Gives a line for the
// user, or "".
absl::StatusOr<std::string> SaveAdmission(const fs::path& folder, const Admission& admission) {
  if (admission.emulated && AdmittedOnGpu(folder)) {
    return std::string("The pack keeps the admission that it has from a GPU.\n");
  }

  RETURN_IF_ERROR(ReplaceFile(folder / kAdmissionFile, ToJson(admission)));
  if (admission.emulated && admission.objections.empty()) {
    return std::string("To be scored, it must be admitted on a GPU too.\n");
  }
  return std::string();
}

std::string ProblemListText(const std::vector<v1::Problem>& problems) {
  Table table({"problem", "title", "tensors"});
  for (const v1::Problem& problem : problems) {
    table.Add({problem.name(), problem.title(), Signature(problem)});
  }
  return table.Text();
}

// Without the statements and the starters, which are long.
std::string ProblemListJson(const std::vector<v1::Problem>& problems) {
  v1::ListProblemsResponse list;
  for (const v1::Problem& problem : problems) {
    v1::Problem& listed = *list.add_problems();
    listed = problem;
    listed.clear_statement();
    listed.clear_starter();
    listed.clear_skeleton();
  }
  return ToJson(list) + "\n";
}

}  // namespace

ExitCode ListProblems(const Remote& remote, bool json, const Machine& machine) {
  ASSIGN_OR_RETURN(const auto problems,
                   remote.server.empty() ? LocalProblems(machine) : ServedProblems(remote));

  Print(json ? ProblemListJson(problems) : ProblemListText(problems));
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

    const v1::Problem& pushed = response.problem();
    Print(absl::StrCat("Pushed ", pushed.name(), ", digest ", pushed.digest(), "\n"));
  }
  return kExitPassed;
}

ExitCode WithdrawProblem(const std::string& name, const Remote& remote) {
  ASSIGN_OR_RETURN(const auto client, Client::Connect(remote));

  v1::WithdrawProblemRequest request;
  request.set_name(Printable(name));
  ASSIGN_OR_RETURN(const auto response, client->Call<v1::WithdrawProblemResponse>(request));

  Print(absl::StrCat("Withdrew ", request.name(), ", digest ", response.digest(), "\n"));
  return kExitPassed;
}

ExitCode ShowProblem(const std::string& name, const Remote& remote, bool json, bool starter,
                     const Machine& machine) {
  ASSIGN_OR_RETURN(const v1::Problem problem, remote.server.empty() ? LocalProblem(name, machine)
                                                                    : ServedProblem(name, remote));

  if (starter) {
    const std::string& text = problem.starter().empty() ? problem.skeleton() : problem.starter();
    if (text.empty()) return Invalid(problem.name(), " has no starter");
    Print(text);
  } else if (json) {
    Print(ToJson(problem) + "\n");
  } else {
    Print(ProblemText(problem));
  }
  return kExitPassed;
}

ExitCode NewProblem(const std::string& folder) {
  std::error_code error;
  if (Exists(folder) && !fs::is_empty(folder, error)) return Invalid(folder, " exists already");

  const fs::path template_folder = Installation::OfThisProgram().Data("pack_template");
  ASSIGN_OR_RETURN(const Pack pack, ReadPack(template_folder));

  // The folder's name becomes the problem's, so it is checked before anything is written.
  const std::string name = RealPath(folder).filename();
  RETURN_IF_ERROR(ParseProblem(name, pack).status());
  RETURN_IF_ERROR(WritePack(folder, pack));

  Print(absl::StrCat("Wrote a working pack to ", folder,
                     ". Edit it, then run: kernseal problem admit ", folder, "\n"));
  return kExitPassed;
}

ExitCode AdmitProblems(const std::vector<std::string>& folders, bool all_margins,
                       const Machine& machine) {
  // All are loaded first, so that a mistake in the last one shows at once.
  std::vector<Problem> problems;
  for (const std::string& folder : folders) {
    ASSIGN_OR_RETURN(Problem problem, LoadForAdmission(folder));
    problems.push_back(std::move(problem));
  }
  ASSIGN_OR_RETURN(const auto evaluator, machine.OpenEvaluator());

  int code = kExitPassed;
  for (size_t i = 0; i < problems.size(); ++i) {
    const absl::StatusOr<AdmissionReport> report = AdmitWithProgress(*evaluator, problems[i]);
    if (!report.ok()) return WithContext(report.status(), folders[i]);
    ASSIGN_OR_RETURN(const std::string note, SaveAdmission(folders[i], report->admission));

    std::string text = AdmissionText(problems[i].name, *report, all_margins) + note;
    const bool is_last = i + 1 == problems.size();
    if (!is_last) text += "\n";
    Print(text);

    if (!report->admission.objections.empty()) code = kExitRejected;
  }
  return code;
}

}  // namespace kernseal
