// kernseal replay.

#include <algorithm>

#include "base/crypto.h"
#include "base/limits.h"
#include "base/log.h"
#include "cli/commands.h"
#include "cli/report.h"
#include "cli/sources.h"
#include "cli/terminal.h"
#include "evaluator/judge/compile.h"
#include "evaluator/judge/evaluator.h"
#include "evaluator/problem/catalogue.h"
#include "evaluator/problem/compiler_options.h"
#include "server/attest/receipt.h"

namespace kernseal {
namespace {

using Files = std::vector<v1::SourceFile>;

constexpr size_t kSeedDigits = 64;

absl::Status CheckReplayable(const v1::Verdict& verdict) {
  if (verdict.reference() == "old") {
    return Invalid("this comparison had no pack to draw its inputs again; compare again");
  }
  if (!verdict.failure().input_key().empty()) return absl::OkStatus();

  const bool hidden = verdict.hidden_cases() == "failed";
  const std::string outcome = v1::Outcome_Name(verdict.outcome());
  return Invalid("this receipt names no failed launch: ",
                 hidden ? "a hidden case failed" : "its outcome is " + outcome);
}

bool OldSideFailed(const v1::Verdict& verdict) { return verdict.failure().side() == kOldSide; }

bool IsAmong(const v1::SourceFile& file, const std::vector<Subject>& subjects) {
  return std::ranges::count(subjects, Sha256Hex(file.content()), &Subject::sha256) > 0;
}

// The given files under the subjects' names, if they are just those subjects.
std::optional<Files> AsSubmitted(const Files& given, const std::vector<Subject>& subjects) {
  const auto is_subject = [&](const v1::SourceFile& file) { return IsAmong(file, subjects); };
  if (!std::ranges::all_of(given, is_subject)) return std::nullopt;

  Files files;
  for (const Subject& subject : subjects) {
    const auto is_this = [&](const v1::SourceFile& file) { return IsAmong(file, {subject}); };
    const auto found = std::ranges::find_if(given, is_this);
    if (found == given.end()) return std::nullopt;

    files.push_back(*found);
    files.back().set_name(subject.name);
  }
  return files;
}

// What plays the side that failed: its own files, or else whatever was given, as a fix to try.
Files FilesToReplay(const Receipt& receipt, const Files& given) {
  const std::vector<Subject> own = SubjectsOfSide(receipt, OldSideFailed(receipt.verdict));

  // Both sides of a comparison may be given, and then the other one takes no part. But if too few
  // files would be left, those of the other side are the fix to try.
  Files files = given;
  std::erase_if(files, [&](const v1::SourceFile& file) {
    return IsAmong(file, receipt.subjects) && !IsAmong(file, own);
  });
  if (files.size() < own.size()) files = given;

  if (std::optional<Files> original = AsSubmitted(files, own)) return *original;

  const char* of_side = OldSideFailed(receipt.verdict) ? " of the old side" : "";
  Log("these are not the receipt's sources", of_side, "; trying them on the inputs that failed");
  return files;
}

v1::Submission SubmissionToReplay(const Receipt& receipt, const Files& given) {
  v1::Submission submission;
  const Files files = FilesToReplay(receipt, given);
  submission.mutable_files()->Assign(files.begin(), files.end());

  const v1::Verdict& verdict = receipt.verdict;
  const v1::Binary& binary = OldSideFailed(verdict) ? verdict.baseline() : verdict.submission();
  *submission.mutable_options() = OptionsOf(binary.options());

  // A sweep's choice is among those options already.
  for (const v1::Choice& choice : verdict.failure().choices()) {
    if (choice.old() != OldSideFailed(verdict)) continue;
    *submission.add_choices() = choice;
    submission.mutable_choices()->rbegin()->clear_old();
  }
  return submission;
}

}  // namespace

ExitCode Replay(const std::string& receipt_file, const std::vector<std::string>& sources,
                const std::vector<std::string>& include_folders, bool json,
                const Machine& machine) {
  ASSIGN_OR_RETURN(const std::string envelope, ReadNamedFile(receipt_file, limits::kReceiptBytes));
  ASSIGN_OR_RETURN(const Receipt receipt, ReadUnverifiedReceipt(envelope));
  const v1::Verdict& original = receipt.verdict;
  RETURN_IF_ERROR(CheckReplayable(original));

  ASSIGN_OR_RETURN(const Files given, ReadSources(sources, include_folders));
  const v1::Submission submission = SubmissionToReplay(receipt, given);

  std::vector<fs::path> folders = machine.AllProblemFolders();
  if (Exists(machine.state.Imported())) folders.insert(folders.begin(), machine.state.Imported());

  ASSIGN_OR_RETURN(const Catalogue catalogue, Catalogue::Load(folders));
  ASSIGN_OR_RETURN(const Problem* problem, catalogue.Find(original.problem()));
  if (problem->digest != original.problem_digest()) {
    Log("this pack's digest differs from the receipt's, so the result may too");
  }

  ASSIGN_OR_RETURN(const auto evaluator, machine.OpenEvaluator());
  ASSIGN_OR_RETURN(v1::Verdict verdict,
                   evaluator->ReplayTurn(*problem, submission, original.failure()));

  const bool had_earlier_launches = original.failure().launch() > 1;
  if (verdict.outcome() == v1::CHECKED && had_earlier_launches &&
      original.seed().size() == kSeedDigits) {
    Log("that launch passes alone; running the launches before it too, from the same seed");
    verdict = evaluator->ReplayEvaluation(*problem, submission, original);
  }

  Print(json ? ToJson(verdict) + "\n" : VerdictText(verdict));
  return ExitCodeOf(verdict.outcome());
}

}  // namespace kernseal
