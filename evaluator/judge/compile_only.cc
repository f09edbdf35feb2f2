#include "evaluator/judge/compile_only.h"

#include "evaluator/judge/compile.h"
#include "evaluator/judge/feedback.h"
#include "evaluator/judge/verdict.h"
#include "evaluator/launch/nominal_target.h"
#include "evaluator/problem/architecture.h"
#include "evaluator/problem/cases.h"
#include "evaluator/problem/submission.h"

namespace kernseal {

v1::Verdict CompileOnly::Evaluate(const Problem& problem, const v1::Submission& submission,
                                  const Control& control) {
  control.progress("compiling");
  v1::Verdict verdict = BlankVerdict(problem, device_, /*seed=*/"");

  const absl::Status status = Compile(problem, submission, control, verdict);
  if (!status.ok()) StopWith(FaultOfOurs(status), "", verdict);

  if (!submission.old_files().empty()) NoteOnComparison(verdict);
  verdict.set_compile_only(true);
  *verdict.mutable_sweeps() = submission.sweeps();
  verdict.set_old_settings(submission.has_old_settings());
  return verdict;
}

absl::Status CompileOnly::Compile(const Problem& problem, const v1::Submission& submission,
                                  const Control& control, v1::Verdict& verdict) {
  RETURN_IF_ERROR(CheckSubmission(submission));

  const int own_capability = CapabilityOf(device_.target.architecture());
  const bool names_none = submission.architecture().empty();
  const int capability = names_none ? own_capability : CapabilityOf(submission.architecture());

  // Emulation's own front end would go on to build for the CPU, which refuses more.
  const bool is_own = capability == own_capability && !device_.target.emulated();
  const wire::Target target = is_own ? device_.target : NominalTarget(capability);
  verdict.mutable_device()->set_architecture(target.architecture());

  std::shared_ptr<FrontEnd> other;
  if (!is_own) {
    ASSIGN_OR_RETURN(other, FrontEndFor(target));
    verdict.mutable_feedback()->add_notes(absl::StrCat("Grids, limits and occupancy are for an ",
                                                       target.name(), ", with ", target.sm_count(),
                                                       " SMs."));
  }
  FrontEnd& front_end = is_own ? own_front_end_ : *other;

  // The scored cases come last, so that the report on each kernel is of one of those.
  Random unused("");
  const std::vector<Case> cases = CasesToRun(problem, /*drawn=*/0, /*emulated=*/false, unused);
  ASSIGN_OR_RETURN(const CompiledEvaluation compiled,
                   CompileSubmitted(front_end, problem, submission, cases,
                                    {.cancelled = control.cancelled}, kSubmissionSide));

  ReportBuilds(compiled, target, submission.want_ptx(), *verdict.mutable_feedback());
  if (submission.want_sass()) ReportSass(front_end, compiled, *verdict.mutable_feedback());
  if (!compiled.submission.build.tunables.empty()) {
    verdict.mutable_feedback()->add_notes("Only one configuration was built, since none is timed.");
  }
  if (DescribeBinaries(compiled, verdict) == Flow::kContinue) verdict.set_outcome(v1::COMPILED);
  return absl::OkStatus();
}

absl::StatusOr<std::shared_ptr<FrontEnd>> CompileOnly::FrontEndFor(const wire::Target& target) {
  const std::scoped_lock lock(other_mutex_);
  if (other_architecture_ != target.architecture()) {
    ASSIGN_OR_RETURN(other_front_end_, make_front_end_(target));
    other_architecture_ = target.architecture();
  }
  return other_front_end_;
}

}  // namespace kernseal
