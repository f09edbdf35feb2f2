#include "evaluator/judge/evaluator.h"

#include <algorithm>

#include "absl/strings/escaping.h"
#include "evaluator/frontend/languages.h"
#include "evaluator/judge/failed_turn.h"
#include "evaluator/judge/inspection.h"
#include "evaluator/judge/protocol.h"
#include "evaluator/judge/trusted_check.h"
#include "evaluator/judge/verdict.h"
#include "evaluator/problem/admission_file.h"
#include "evaluator/problem/cases.h"
#include "evaluator/problem/demands.h"
#include "evaluator/problem/submission.h"

namespace kernseal {
namespace {

v1::Verdict Run(FrontEnd& front_end, SharedDevice& device, const EvaluationRequest& request) {
  v1::Verdict verdict;
  const auto evaluate = [&] {
    Evaluation evaluation(front_end, device, request);
    absl::Status status = RunEvaluation(evaluation).status();
    verdict = evaluation.TakeVerdict(status);
    return status;
  };

  // The seed can stay, since nothing of a disturbed evaluation is kept or shown.
  RetryIfDisturbed(evaluate).IgnoreError();
  return verdict;
}

std::string SideOf(const v1::Failure& failure) {
  return failure.side() == kOldSide ? kOldSide : kSubmissionSide;
}

absl::StatusOr<Flow> JudgeOneTurn(Judge& judge, const Turn& turn) {
  RETURN_IF_STOPPED(judge.LoadCase(0, {&judge.submission()}));
  RETURN_IF_STOPPED(PlayJudgedTurn(judge, judge.submission(), turn));
  return judge.Pass();
}

// A verdict that failed keeps no timing, but only a timed one names a baseline. A comparison always
// does, so there the phases must tell. If it failed before any timing, that changed nothing.
bool WasTimed(const v1::Verdict& verdict) {
  if (!verdict.compared()) return verdict.has_baseline();

  return std::ranges::any_of(
      verdict.phases(), [](const v1::Phase& phase) { return phase.name().starts_with("timing"); });
}

}  // namespace

v1::Verdict Evaluator::Evaluate(const Problem& problem, const v1::Submission& submission,
                                const Control& control, const std::string& seed) {
  if (submission.compile_only()) return compile_only_.Evaluate(problem, submission, control);

  const EvaluationRequest request{problem, submission, control, seed};
  v1::Verdict verdict = Run(*front_end_, device_, request);

  // The verdict is settled by now, and gains only feedback.
  const v1::Feedback more = Inspect(*front_end_, device_, inspector_, request, verdict);
  AddInspection(more, verdict);
  return verdict;
}

absl::StatusOr<v1::Verdict> Evaluator::ReplayTurn(const Problem& problem,
                                                  const v1::Submission& submission,
                                                  const v1::Failure& failure) {
  const bool emulated = device_.emulated();
  RETURN_IF_ERROR(CheckSubmission(submission));
  RETURN_IF_ERROR(CheckAdmitted(problem, emulated));
  ASSIGN_OR_RETURN(const Turn turn, TurnOf(problem, failure));
  ASSIGN_OR_RETURN(const Case shape, CaseOf(problem, failure, emulated));

  ASSIGN_OR_RETURN(CompiledEvaluation compiled,
                   CompileEvaluation(*front_end_, problem, submission, {shape}, {}, /*timed=*/false,
                                     emulated, SideOf(failure)));

  v1::Verdict verdict = BlankVerdict(problem, info(), "");
  if (DescribeBinaries(compiled, verdict) == Flow::kStop) return verdict;

  const Control control;
  std::vector<Miss> misses;
  RETURN_IF_ERROR(device_.Use(control, [&](Device& device) {
    Judge judge(device, compiled, control, verdict);
    const absl::Status status = JudgeOneTurn(judge, turn).status();
    misses = judge.misses();
    return status;
  }));

  RETURN_IF_ERROR(
      ConvictOfMisses(*front_end_, device_, compiled, misses, control, verdict).status());
  return verdict;
}

v1::Verdict Evaluator::ReplayEvaluation(const Problem& problem, v1::Submission submission,
                                        const v1::Verdict& original) {
  submission.set_check_only(!WasTimed(original));
  submission.set_effort(original.effort());
  submission.set_practice(original.practice());

  const Control control;
  const std::string seed = absl::HexStringToBytes(original.seed());
  return Run(*front_end_, device_,
             {problem, submission, control, seed, SideOf(original.failure())});
}

absl::Status Evaluator::TestLanguage(const std::string& language) {
  return kernseal::TestLanguage(*front_end_, language);
}

absl::StatusOr<AdmissionReport> Evaluator::Admit(const Problem& problem, const Control& control) {
  RETURN_IF_ERROR(CheckMeetsNeed(problem, info().description));
  if (NeedsPyTorch(problem)) RETURN_IF_ERROR(info().pytorch);

  AdmissionReport report;
  const auto admit = [&](Device& device) -> absl::Status {
    ASSIGN_OR_RETURN(report, AdmitProblem(*front_end_, device, problem, control));
    return absl::OkStatus();
  };

  RETURN_IF_ERROR(RetryIfDisturbed([&] { return device_.Use(control, admit); }));
  return report;
}

}  // namespace kernseal
