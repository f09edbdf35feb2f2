// kernseal review.

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/str_format.h"
#include "cli/output_files.h"
#include "cli/report.h"
#include "cli/review/report.h"
#include "cli/review/revisions.h"
#include "cli/slowdown.h"
#include "cli/submitter.h"
#include "proto/values.h"

namespace kernseal {
namespace {

absl::StatusOr<Revisions> OpenRevisions(const ReviewOptions& options) {
  ASSIGN_OR_RETURN(Tree base, Tree::Of(options.base));
  ASSIGN_OR_RETURN(Tree head, options.head.empty() ? Tree::Working() : Tree::Of(options.head));
  return Revisions(std::move(base), std::move(head), options.list);
}

// What emulation cannot run is still compiled, and the report then says why.
absl::Status EvaluateOrCompile(Submitter& submitter, ReviewedKernel& kernel) {
  ASSIGN_OR_RETURN(kernel.evaluation, submitter.Evaluate(kernel.submission));
  const v1::Verdict first = kernel.evaluation.verdict();
  if (first.outcome() != v1::UNSUPPORTED || !first.device().emulated() || first.compile_only()) {
    return absl::OkStatus();
  }

  v1::Submission compiled = kernel.submission;
  compiled.set_compile_only(true);
  compiled.set_check_only(false);
  ASSIGN_OR_RETURN(kernel.evaluation, submitter.Evaluate(compiled));

  v1::Feedback& feedback = *kernel.evaluation.mutable_verdict()->mutable_feedback();
  feedback.add_notes("It could not be emulated: " + first.feedback().message() + ".");
  return absl::OkStatus();
}

// Without a problem, nothing can say that its results are right. It can still fault, or vary.
absl::Status EvaluateAlone(Submitter& submitter, ReviewedKernel& kernel) {
  v1::Submission& submission = kernel.submission;
  submission.clear_old_files();
  submission.clear_old_settings();
  if (submission.has_interface()) {
    *submission.mutable_old_files() = submission.files();
    kernel.result += "against itself, ";
  }
  return EvaluateOrCompile(submitter, kernel);
}

absl::StatusOr<ReviewedKernel> JudgeChange(Submitter& submitter, const KernelChange& change) {
  ReviewedKernel kernel{.name = change.name, .submission = change.submission};
  if (change.problem) {
    ASSIGN_OR_RETURN(*kernel.submission.mutable_problem(), submitter.Bring(*change.problem));
  }

  if (change.submission.old_files().empty()) {
    kernel.result = "new, ";
  } else {
    RETURN_IF_ERROR(EvaluateOrCompile(submitter, kernel));
    const v1::Verdict& verdict = kernel.evaluation.verdict();
    if (!Rejects(verdict.outcome()) || verdict.failure().side() != "old") return kernel;

    // A change that mends a broken kernel must not fail for that.
    kernel.result = "the old kernel is " + v1::Outcome_Name(verdict.outcome()) + "; the new, ";
  }

  RETURN_IF_ERROR(EvaluateAlone(submitter, kernel));
  return kernel;
}

// Completes the kernel's result, and gives the exit code that it alone would have.
int Conclude(const EvalOptions& common, ReviewedKernel& kernel) {
  const v1::Verdict& verdict = kernel.evaluation.verdict();
  kernel.result += v1::Outcome_Name(verdict.outcome());

  const int code = ExitCodeOf(verdict.outcome());
  if (code != kExitPassed || !verdict.compared()) return code;

  if (verdict.has_speedup()) {
    absl::StrAppendFormat(&kernel.result, ", %.3fx, %s", verdict.speedup().value(),
                          absl::AsciiStrToLower(v1::Comparison_Name(verdict.comparison())));
  }
  if (!common.fail_if_slower.has_value()) return code;

  const auto slowdown = FindSlowdown(verdict, *common.fail_if_slower, common.each_case);
  if (slowdown.ok() && slowdown->empty()) return code;

  kernel.result += ": " + slowdown.value_or(Message(slowdown.status()));
  return slowdown.ok() ? kExitRejected : kExitNoJudgement;
}

// A rejection is never hidden behind a kernel that got no judgement.
int CombineExitCodes(const std::vector<int>& codes) {
  for (const int code : {kExitRejected, kExitNoJudgement}) {
    if (std::ranges::count(codes, code) > 0) return code;
  }
  return kExitPassed;
}

// Adds a row for each change to the report.
ExitCode JudgeChanges(const std::vector<KernelChange>& changes, const EvalOptions& common,
                      const Remote& remote, const Machine& machine, ReviewReport& report) {
  std::optional<Submitter> submitter;
  std::vector<int> codes;
  bool timed_any = false;

  for (const KernelChange& change : changes) {
    if (change.is_unchanged) {
      report.kernels.push_back({.name = change.name, .result = "unchanged"});
      continue;
    }
    if (!submitter) RETURN_IF_ERROR(submitter.emplace().Connect(common, "", remote, machine));

    absl::StatusOr<ReviewedKernel> kernel = JudgeChange(*submitter, change);
    if (absl::IsCancelled(kernel.status())) return kernel.status();

    // The verdicts of the others are not lost over one that could not be submitted.
    if (!kernel.ok()) {
      codes.push_back(kExitNoJudgement);
      report.kernels.push_back(
          {.name = change.name, .result = "not judged: " + Message(kernel.status())});
      continue;
    }

    codes.push_back(Conclude(common, *kernel));
    timed_any |= kernel->evaluation.verdict().has_speedup();
    report.kernels.push_back(*std::move(kernel));
  }

  if (submitter && !timed_any) report.notes.emplace_back("Nothing was timed.");
  return CombineExitCodes(codes);
}

}  // namespace

ExitCode Review(const ReviewOptions& options, const EvalOptions& common, const Remote& remote,
                const Machine& machine) {
  ASSIGN_OR_RETURN(Revisions revisions, OpenRevisions(options));
  ASSIGN_OR_RETURN(const std::vector<KernelChange> changes, revisions.ReadChanges(common, machine));

  std::vector<fs::path> inputs = revisions.files_read();
  std::ranges::copy(remote.Files(), std::back_inserter(inputs));
  std::ranges::copy(machine.StateFiles(), std::back_inserter(inputs));
  RETURN_IF_ERROR(CheckOutputFiles({{"the page", common.html}}, inputs));

  ReviewReport report{.title = revisions.Title(), .notes = revisions.notes()};
  ASSIGN_OR_RETURN(const int code, JudgeChanges(changes, common, remote, machine, report));
  Print(ReviewMarkdown(report));
  if (common.html.empty()) return code;

  ASSIGN_OR_RETURN(const Pages pages, Pages::Load(Installation::OfThisProgram()));
  RETURN_IF_ERROR(ReplaceFile(common.html, pages.Review(report)));
  return code;
}

}  // namespace kernseal
