#include "evaluator/judge/inspection.h"

#include <algorithm>

#include "absl/strings/str_join.h"
#include "absl/time/clock.h"
#include "base/crypto.h"
#include "base/text.h"
#include "base/text_file.h"
#include "evaluator/inspector/advice.h"
#include "evaluator/inspector/findings.h"
#include "evaluator/judge/failed_turn.h"
#include "evaluator/launch/library_step.h"
#include "evaluator/launch/step.h"
#include "evaluator/problem/cases.h"
#include "proto/values.h"

namespace kernseal {
namespace {

constexpr size_t kSanitizedCases = 2;
constexpr size_t kDescribedProfiles = 3;

constexpr char kAboutLibrarySteps[] =
    "PyTorch's operators were left out of that run, so the kernels read zeros for their results.";

// A case, with the inputs to draw for it.
struct Subject {
  Case shape;
  Turn turn;
};

double CostOf(const Case& shape) { return shape.bytes + shape.flops; }

bool HasOwnMemoryFault(const v1::Verdict& verdict) {
  return verdict.outcome() == v1::MEMORY_FAULT && verdict.failure().side() != kOldSide;
}

// The problem's listed cases that the evaluation had too, the costliest first.
std::vector<Case> ListedCasesOf(const Problem& problem, const v1::Verdict& verdict) {
  std::vector<Case> cases = problem.cases;
  std::erase_if(cases, [&](const Case& shape) {
    return std::ranges::count(verdict.cases(), shape.name, &v1::CaseResult::name) == 0;
  });
  std::ranges::stable_sort(cases, std::greater(), CostOf);
  return cases;
}

// Each tuned kernel has the configuration that failed, or that won the case.
std::vector<v1::Choice> ChoicesFor(const Case& shape, const v1::Verdict& verdict) {
  auto choices = verdict.failure().choices();
  for (const v1::CaseResult& result : verdict.cases()) {
    if (choices.empty() || (result.name() == shape.name && result.scored())) {
      if (!result.choices().empty()) choices = result.choices();
    }
  }
  return {choices.begin(), choices.end()};
}

wire::SoloRun SoloRunOf(const Problem& problem, const Build& build) {
  wire::SoloRun run;
  *run.mutable_module()->mutable_kernels() = build.module->kernels();
  *run.mutable_module()->mutable_variables() = build.module->variables();
  *run.mutable_module()->mutable_cubins() = build.module->cubins();
  for (const Tensor& tensor : problem.tensors) run.add_inputs(tensor.is_input());

  wire::LaunchList& list = *run.mutable_bind()->mutable_list();
  list = build.lists[0];
  run.set_zeroed(HasCall(list.prepare()) || HasCall(list.steps()));

  const auto is_call = [](const wire::Step& step) { return StepAs<wire::Call>(step) != nullptr; };
  for (auto* steps : {list.mutable_prepare(), list.mutable_steps()}) {
    steps->erase(std::remove_if(steps->begin(), steps->end(), is_call), steps->end());
  }
  return run;
}

class Inspection {
 public:
  Inspection(FrontEnd& front_end, SharedDevice& device, const Inspector& inspector,
             const EvaluationRequest& request, const v1::Verdict& verdict, v1::Feedback& feedback)
      : front_end_(front_end),
        device_(device),
        inspector_(inspector),
        request_(request),
        verdict_(verdict),
        feedback_(feedback) {}

  // Without a score it would show times that the evaluation held back, as for practice.
  absl::Status Profile() {
    if (verdict_.outcome() != v1::SCORED) return Unmet("only a SCORED kernel gets one");
    request_.control.progress("profiling");

    const std::vector<Case> cases = ListedCasesOf(request_.problem, verdict_);
    const auto shape = std::ranges::find_if(cases, &Case::scored);
    if (shape == cases.end()) return Unmet("no case is scored");

    return WithSpecimen({*shape, NewTurn()}, [&](const Specimen& specimen) -> absl::Status {
      ASSIGN_OR_RETURN(ProfilerResult result, inspector_.Profile(specimen));
      ReportProfiles(std::move(result), shape->name);
      if (specimen.run.zeroed()) feedback_.add_notes(kAboutLibrarySteps);
      return absl::OkStatus();
    });
  }

  // It stops at the first case in which it finds something.
  absl::Status Sanitize() {
    const std::vector<Subject> subjects = SubjectsToSanitize();
    if (subjects.empty()) return Unmet("nothing was run");
    request_.control.progress("sanitizing");

    std::vector<std::string> clean_cases;
    bool lacks_library_steps = false;
    for (const Subject& subject : subjects) {
      RETURN_IF_ERROR(WithSpecimen(subject, [&](const Specimen& specimen) {
        lacks_library_steps |= specimen.run.zeroed();
        return RunChecks(specimen, subject.shape.name);
      }));

      if (!feedback_.sanitizer_findings().empty()) break;
      clean_cases.push_back(subject.shape.name);
    }

    if (feedback_.sanitizer_findings().empty()) {
      feedback_.add_notes("The sanitizer found nothing, in case " +
                          absl::StrJoin(clean_cases, " and in case ") + ".");
    }
    if (lacks_library_steps) feedback_.add_notes(kAboutLibrarySteps);
    return absl::OkStatus();
  }

 private:
  using Work = std::function<absl::Status(const Specimen&)>;

  Turn NewTurn() const { return {.key = DeriveKey(request_.seed, "inspection")}; }

  // The turn that failed, if it was public, and the largest of the small cases.
  std::vector<Subject> SubjectsToSanitize() const {
    const Problem& problem = request_.problem;
    const v1::Failure& failure = verdict_.failure();
    std::vector<Subject> subjects;

    const absl::StatusOr<Turn> turn = TurnOf(problem, failure);
    const absl::StatusOr<Case> failed = CaseOf(problem, failure, /*emulated=*/false);
    if (turn.ok() && failed.ok() && failure.side() != kOldSide)
      subjects.push_back({*failed, *turn});

    const std::vector<Case> listed = ListedCasesOf(problem, verdict_);
    for (const Case& shape : listed) {
      const bool is_wanted =
          IsSmall(shape) && (subjects.empty() || shape.name != subjects[0].shape.name);
      if (is_wanted && subjects.size() < kSanitizedCases) subjects.push_back({shape, NewTurn()});
    }

    if (subjects.empty() && !listed.empty()) subjects.push_back({listed.back(), NewTurn()});
    return subjects;
  }

  absl::Status RunChecks(Specimen specimen, const std::string& case_name) {
    const auto run = [&](const char* check) -> absl::Status {
      ASSIGN_OR_RETURN(auto findings, inspector_.Sanitize(specimen, check));
      for (v1::SanitizerFinding& finding : findings) {
        finding.set_case_name(case_name);
        feedback_.add_notes(DescribeFinding(finding));
        *feedback_.add_sanitizer_findings() = std::move(finding);
      }
      return absl::OkStatus();
    };

    RETURN_IF_ERROR(run("memcheck"));
    // Only the judge's own mappings show a write to an input.
    const bool had_memory_fault =
        HasOwnMemoryFault(verdict_) && case_name == verdict_.failure().case_name();
    if (had_memory_fault && feedback_.sanitizer_findings().empty()) {
      specimen.run.set_as_judged(true);
      RETURN_IF_ERROR(run("memcheck"));
      specimen.run.set_as_judged(false);
    }

    // A kernel with a stray access would only fault under the other tools.
    if (!feedback_.sanitizer_findings().empty()) return absl::OkStatus();
    for (const char* check : {"racecheck", "synccheck", "initcheck"}) RETURN_IF_ERROR(run(check));
    return absl::OkStatus();
  }

  void ReportProfiles(ProfilerResult result, const std::string& case_name) {
    std::ranges::stable_sort(result.profiles, std::greater(), &v1::KernelProfile::time_us);
    for (size_t i = 0; i < result.profiles.size(); ++i) {
      v1::KernelProfile& profile = result.profiles[i];
      profile.set_case_name(case_name);
      if (i < kDescribedProfiles) feedback_.add_notes(DescribeProfile(profile));
      *feedback_.add_profiles() = std::move(profile);
    }

    if (!request_.submission.want_profile_report()) return;
    if (result.report.size() > limits::kProfileReportBytes) {
      feedback_.add_notes("The profiler's report is left out, since it is over the limit of " +
                          SizeText(limits::kProfileReportBytes) + ".");
      return;
    }
    feedback_.set_profile_report(std::move(result.report));
  }

  // Builds the submission again, with line information.
  absl::StatusOr<Build> BuildFor(const Case& shape) const {
    v1::Submission submission = request_.submission;
    submission.mutable_options()->set_line_info(true);
    const std::vector<v1::Choice> choices = ChoicesFor(shape, verdict_);
    submission.mutable_choices()->Add(choices.begin(), choices.end());

    ASSIGN_OR_RETURN(CompiledSide side, CompileFiles(front_end_, request_.problem, submission,
                                                     /*is_old=*/false, {shape}, kSubmissionSide,
                                                     {.cancelled = request_.control.cancelled}));
    if (side.build.refusal) return Unmet("it does not build: ", side.build.refusal->message());
    return std::move(side.build);
  }

  SourceLines SourcesOf(const wire::Module& module) const {
    std::vector<wire::Source> submitted;
    for (const v1::SourceFile& file : request_.submission.files()) {
      submitted.push_back(MakeSource(file.name(), NormalizeText(file.content())));
    }
    return {submitted, {module.extension_files().begin(), module.extension_files().end()}};
  }

  // Holds the device, with the subject's inputs drawn, while `work` runs.
  absl::Status WithSpecimen(const Subject& subject, const Work& work) {
    const Problem& problem = request_.problem;
    ASSIGN_OR_RETURN(const Build build, BuildFor(subject.shape));
    ASSIGN_OR_RETURN(const auto cases, CompileCases(front_end_, problem, {subject.shape}));
    const SourceLines sources = SourcesOf(*build.module);

    Specimen specimen{.run = SoloRunOf(problem, build),
                      .sources = &sources,
                      .cancelled = request_.control.cancelled};
    if (!HasLaunch(specimen.run.bind().list().steps())) return Unmet("it launches no kernel");

    absl::Status status;
    RETURN_IF_ERROR(device_.Use(request_.control, [&](Device& device) {
      status = DrawAndInspect(device, cases[0], subject.turn, specimen, work);

      // A tool that was killed may leave a kernel running for a moment, so its memory is not
      // reused.
      return device.DiscardMemory();
    }));
    return status;
  }

  // `specimen` lacks its tensors and its deadline.
  absl::Status DrawAndInspect(Device& device, const CompiledCase& compiled, const Turn& turn,
                              Specimen specimen, const Work& work) {
    ASSIGN_OR_RETURN(const LoadedCase loaded, device.LoadCase(request_.problem, compiled));
    RETURN_IF_ERROR(loaded.oracle->DrawInputs(turn));
    RETURN_IF_ERROR(loaded.tensors->RevealHeldInputs());

    ASSIGN_OR_RETURN(const SharedTensors shared, loaded.tensors->Share());
    *specimen.run.mutable_bind()->mutable_tensors() = shared.bind.tensors();
    specimen.descriptors = shared.descriptors;

    device.Quiesce();
    specimen.deadline = absl::Now() + time_left_;
    absl::Status status = work(specimen);
    time_left_ = specimen.deadline - absl::Now();
    return status;
  }

  FrontEnd& front_end_;
  SharedDevice& device_;
  const Inspector& inspector_;
  const EvaluationRequest& request_;
  const v1::Verdict& verdict_;
  v1::Feedback& feedback_;
  absl::Duration time_left_ = limits::kInspectionTime;
};

}  // namespace

v1::Feedback Inspect(FrontEnd& front_end, SharedDevice& device,
                     const absl::StatusOr<Inspector>& inspector, const EvaluationRequest& request,
                     const v1::Verdict& verdict) {
  v1::Feedback feedback;
  const auto attempt = [&](absl::Status (Inspection::*work)(), const char* apology) {
    absl::Status status = inspector.status();
    if (status.ok())
      status = (Inspection(front_end, device, *inspector, request, verdict, feedback).*work)();
    if (!status.ok()) feedback.add_notes(absl::StrCat(apology, Printable(status.message()), "."));
  };

  const v1::Submission& submission = request.submission;
  if (submission.control()) return feedback;

  if (submission.want_profile() || submission.want_profile_report()) {
    attempt(&Inspection::Profile, "There is no profile: ");
  }
  if (submission.want_sanitizer()) attempt(&Inspection::Sanitize, "The sanitizer did not finish: ");
  return feedback;
}

void AddInspection(const v1::Feedback& inspection, v1::Verdict& verdict) {
  if (inspection.notes().empty()) return;
  v1::Feedback& feedback = *verdict.mutable_feedback();
  feedback.MergeFrom(inspection);

  if (!HasOwnMemoryFault(verdict) || inspection.sanitizer_findings().empty()) return;

  const v1::SanitizerFinding& first = inspection.sanitizer_findings(0);
  if (first.tool() != "memcheck" || first.places().empty()) return;
  feedback.set_file(first.places(0).file());
  feedback.set_line(first.places(0).line());
}

}  // namespace kernseal
