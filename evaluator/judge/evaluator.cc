#include "evaluator/judge/evaluator.h"

#include <algorithm>
#include <future>

#include "absl/strings/escaping.h"
#include "absl/time/clock.h"
#include "base/limits.h"
#include "base/text.h"
#include "evaluator/judge/feedback.h"
#include "evaluator/judge/judge.h"
#include "evaluator/judge/referee.h"
#include "evaluator/launch/fault.h"
#include "evaluator/problem/admission_file.h"
#include "evaluator/problem/cases.h"
#include "evaluator/problem/submission.h"
#include "proto/values.h"

namespace kernseal {
namespace {

constexpr int kUntimedLaunches = 48;

BuildRequest WithFiles(BuildRequest request,
                       const google::protobuf::RepeatedPtrField<v1::SourceFile>& files) {
  for (const v1::SourceFile& file : files)
    request.files.push_back(MakeSource(file.name(), NormalizeText(file.content())));
  return request;
}

void DescribeBuild(const Build& build, v1::Binary& binary) {
  // The problem's digest covers a script.
  if (build.module == nullptr || (build.module->pytorch() && build.module->cubins().empty()))
    return;
  binary.set_sha256(build.module->digest());
  binary.set_compiler(Printable(build.module->compiler(), 100));
  for (const std::string& option : build.module->options())
    binary.add_options(Printable(option, 256));
  Digest lists;
  for (const wire::LaunchList& list : build.lists) lists.Add(list.SerializeAsString());
  if (!build.refusal) binary.set_launch_lists_sha256(lists.Hex());
}

// Returns false if a side was refused.
bool DescribeBuilds(const Trial& trial, v1::Verdict& verdict) {
  DescribeBuild(trial.submission.build, *verdict.mutable_submission());
  if (trial.opponent) DescribeBuild(trial.opponent->build, *verdict.mutable_baseline());
  for (const Entrant* side : {&trial.submission, trial.opponent ? &*trial.opponent : nullptr}) {
    if (side == nullptr || !side->build.refusal) continue;
    Reject(*side->build.refusal, side->name, verdict);
    return false;
  }
  return true;
}

struct HiddenBudget {
  absl::Duration compiling;
  // For each side.
  absl::Duration turns;
  absl::Duration on_device;
};

// The operator's time, and more for a submission that the public cases showed to be slow to compile
// or to run.
HiddenBudget BudgetFor(const Trial& open, const v1::Verdict& verdict, size_t cases,
                       absl::Duration slowest_oracle) {
  const bool compared = open.opponent && !open.opponent->trusted;
  const double compile_seconds =
      std::max(open.submission.build.module->compile_seconds(),
               compared ? open.opponent->build.module->compile_seconds() : 0);
  double slowest_us = 0;
  for (const v1::CaseResult& result : verdict.cases()) {
    slowest_us = std::max(
        {slowest_us, result.timing().submission().mean_us(), result.timing().baseline().mean_us()});
  }
  const absl::Duration time = open.problem->hidden_time;
  const auto launches = static_cast<double>(cases * open.problem->profiles.size());
  HiddenBudget budget{time / 4 + absl::Seconds(2 * compile_seconds),
                      time / 4 + absl::Microseconds(2 * launches * slowest_us)};
  // A side can overrun its limit by one turn, and ending its runner takes a while.
  const int sides = compared ? 2 : 1;
  budget.on_device = 2 * sides * (budget.turns + launches * slowest_oracle) + time / 4;
  return budget;
}

}  // namespace

v1::Verdict Evaluator::Blank(const Problem& problem, const std::string& seed) const {
  v1::Verdict verdict;
  verdict.set_problem(problem.name);
  verdict.set_problem_digest(problem.digest);
  verdict.set_protocol_version(kProtocolVersion);
  verdict.set_reference(problem.judged_by_old ? "old" : "pack");
  verdict.set_seed(absl::BytesToHexString(seed));
  *verdict.mutable_device() = info().description;
  return verdict;
}

v1::Verdict Evaluator::Evaluate(const Problem& problem, const v1::Submission& submission,
                                const Control& control, const std::string& seed) {
  v1::Verdict verdict = Blank(problem, seed);
  if (const absl::Status status = Run(problem, submission, control, seed, verdict); !status.ok()) {
    verdict = Blank(problem, seed);
    // Memory runs out when another process holds it.
    Reject(MakeFault(absl::IsResourceExhausted(status) ? v1::INCONCLUSIVE : v1::INTERNAL_ERROR,
                     Message(status)),
           "", verdict);
  }
  if (verdict.outcome() != v1::SCORED) {
    verdict.clear_speedup();
    verdict.clear_comparison();
    verdict.clear_conditions();
    for (v1::CaseResult& result : *verdict.mutable_cases()) result.clear_timing();
  }
  if (emulated()) verdict.clear_phases();
  if (verdict.outcome() != v1::SCORED && verdict.has_feedback())
    verdict.mutable_feedback()->clear_step_times();
  return verdict;
}

absl::Status Evaluator::Run(const Problem& problem, const v1::Submission& submission,
                            const Control& control, const std::string& seed, v1::Verdict& verdict) {
  RETURN_IF_ERROR(CheckSubmission(submission));
  RETURN_IF_ERROR(CheckAdmitted(problem, emulated()));
  if (problem.judged_by_old && submission.old_files().empty())
    return Invalid("there is no old side to judge by");
  if (NeedsPyTorch(problem) && !info().pytorch.ok()) {
    Reject(MakeFault(v1::UNSUPPORTED, Message(WithContext(info().pytorch, problem.name))), "",
           verdict);
    return absl::OkStatus();
  }
  Random random(DeriveKey(seed, "cases"));
  const std::vector<Case> cases = CasesToRun(problem, problem.drawn_cases, emulated(), random);
  if (cases.empty()) {
    Reject(MakeFault(v1::UNSUPPORTED, "none of this problem's cases is small enough to emulate"),
           "", verdict);
    return absl::OkStatus();
  }
  absl::Time since = absl::Now();
  const auto end_phase = [&] {
    if (verdict.phases().empty()) return;
    v1::Phase& phase = *verdict.mutable_phases()->rbegin();
    const absl::Time now = absl::Now();
    phase.set_milliseconds(phase.milliseconds() +
                           absl::ToDoubleMilliseconds(now - std::exchange(since, now)));
  };
  absl::Duration slowest_oracle;
  Control timed_control{[&](const std::string& text) {
                          end_phase();
                          const std::string name = text.starts_with("checking") ? "checking" : text;
                          if (verdict.phases().empty() || verdict.phases().rbegin()->name() != name)
                            verdict.add_phases()->set_name(name);
                          control.progress(text);
                        },
                        control.cancelled};
  timed_control.used_oracle = [&](absl::Duration time) {
    slowest_oracle = std::max(slowest_oracle, time);
  };

  timed_control.progress("compiling");
  ASSIGN_OR_RETURN(Trial trial,
                   Prepare(problem, submission, cases, {.cancelled = control.cancelled},
                           !emulated() && !submission.check_only()));
  trial.seed = seed;
  trial.thorough = control.thorough;
  trial.step_times = submission.want_step_times();
  ReportBuild(trial.submission.build, info().target, submission.want_ptx(),
              *verdict.mutable_feedback());
  trial.min_launches = trial.timed ? 0 : kUntimedLaunches;
  verdict.mutable_conditions()->set_turns(problem.sustained ? "sustained" : "spaced");
  for (const Tensor& tensor : problem.tensors) {
    if (tensor.is_input())
      (*verdict.mutable_conditions()->mutable_inputs())[tensor.name] = tensor.hot ? "hot" : "cold";
  }
  if (DescribeBuilds(trial, verdict)) {
    timed_control.progress("waiting for the device");
    RETURN_IF_ERROR(
        WithDevice(control, [&] { return Judge(*device_, trial, timed_control, verdict); }));
  }
  if (Passes(verdict.outcome()) && !problem.hidden_cases.empty()) {
    timed_control.progress("hidden cases");
    RETURN_IF_ERROR(RunHidden(trial, submission, control, slowest_oracle, verdict));
  }
  end_phase();
  return absl::OkStatus();
}

absl::StatusOr<Trial> Evaluator::Prepare(const Problem& problem, const v1::Submission& submission,
                                         const std::vector<Case>& cases, BuildRequest settings,
                                         bool timed) {
  settings.options = submission.options();
  auto prepared =
      std::async(std::launch::async, [&] { return PrepareCases(*front_end_, problem, cases); });
  std::future<absl::StatusOr<Entrant>> opponent;
  if (!submission.old_files().empty()) {
    opponent = std::async(std::launch::async, [&] {
      return BuildEntrant(*front_end_, problem, cases, "old",
                          WithFiles(settings, submission.old_files()));
    });
  } else if (timed) {
    opponent =
        std::async(std::launch::async, [&] { return BuildBaseline(*front_end_, problem, cases); });
  }
  const absl::Duration limit = TurnLimit(problem, emulated());
  Trial trial{.problem = &problem,
              .timed = timed,
              .turn_limit = limit,
              .total_limit = limits::kTurnLimitsInAll * limit};
  ASSIGN_OR_RETURN(trial.submission, BuildEntrant(*front_end_, problem, cases, "submission",
                                                  WithFiles(settings, submission.files())));
  ASSIGN_OR_RETURN(trial.cases, prepared.get());
  if (opponent.valid()) {
    ASSIGN_OR_RETURN(trial.opponent, opponent.get());
  }
  return trial;
}

// Nothing but pass or fail may come out of here: no message, no output, no kind of failure, and no
// difference in time.
absl::Status Evaluator::RunHidden(const Trial& open, const v1::Submission& submission,
                                  const Control& control, absl::Duration slowest_oracle,
                                  v1::Verdict& verdict) {
  const Problem& problem = *open.problem;
  std::vector<Case> cases = problem.hidden_cases;
  if (emulated()) std::erase_if(cases, [](const Case& shape) { return !IsSmall(shape); });
  if (cases.empty()) return absl::OkStatus();
  const HiddenBudget budget = BudgetFor(open, verdict, cases.size(), slowest_oracle);
  v1::Verdict hidden;
  const BuildRequest settings{.origin = Origin::kSubmittedForHiddenCases,
                              .deadline = absl::Now() + budget.compiling};
  absl::StatusOr<Trial> trial = Prepare(problem, submission, cases, settings, false);
  // A compiler that ran into the deadline takes a moment to end.
  absl::SleepFor(settings.deadline + problem.hidden_time / 8 - absl::Now());
  // The device is held for the whole time, or the next evaluation's wait would tell.
  const absl::Status status = WithDevice(control, [&] {
    device_->Quiesce();
    const absl::Time start = absl::Now();
    absl::Status result = trial.status();
    if (trial.ok() && DescribeBuilds(*trial, hidden)) {
      trial->seed = RandomBytes(32);
      trial->total_limit = budget.turns;
      result = Judge(*device_, *trial, {}, hidden);
    }
    result.Update(device_->DiscardMemory());
    // A pack's Python can overrun, and is then seen only to the next multiple.
    absl::SleepFor(start + absl::Ceil(absl::Now() - start, budget.on_device) - absl::Now());
    return result;
  });
  if (!status.ok()) return Internal("the hidden cases could not be run");
  verdict.set_hidden_cases(Passes(hidden.outcome()) ? "passed" : "failed");
  if (!Passes(hidden.outcome()))
    Reject(MakeFault(v1::WRONG_ANSWER, "a hidden case failed"), hidden.failure().side(), verdict);
  return absl::OkStatus();
}

absl::StatusOr<v1::Verdict> Evaluator::Replay(const Problem& problem,
                                              const v1::Submission& submission,
                                              const v1::Failure& failure) {
  RETURN_IF_ERROR(CheckSubmission(submission));
  RETURN_IF_ERROR(CheckAdmitted(problem, emulated()));
  const auto profile = std::ranges::find(problem.profiles, failure.profile(), &Profile::name);
  if (profile == problem.profiles.end() || failure.input_key().size() != 64)
    return Invalid("the verdict names no turn to replay");
  const auto declared = std::ranges::find(problem.cases, failure.case_name(), &Case::name);
  Case shape{.name = failure.case_name(),
             .dimensions = {failure.dimensions().begin(), failure.dimensions().end()}};
  ASSIGN_OR_RETURN(
      shape, declared != problem.cases.end() ? *declared : ResolveCase(problem, std::move(shape)));
  if (emulated() && !IsSmall(shape))
    return Unmet("case ", Describe(problem, shape), " is too large to emulate; replay it on a GPU");
  shape.scored = shape.scored && !emulated();

  v1::Verdict verdict = Blank(problem, "");
  ASSIGN_OR_RETURN(const Trial trial, Prepare(problem, submission, {shape}, {}, false));
  const Turn turn{.key = absl::HexStringToBytes(failure.input_key()),
                  .profile = static_cast<size_t>(profile - problem.profiles.begin())};
  if (DescribeBuilds(trial, verdict))
    RETURN_IF_ERROR(WithDevice({}, [&] { return JudgeOneTurn(*device_, trial, turn, verdict); }));
  return verdict;
}

absl::StatusOr<AdmissionReport> Evaluator::Admit(const Problem& problem, const Control& control) {
  if (NeedsPyTorch(problem)) RETURN_IF_ERROR(info().pytorch);
  AdmissionReport report;
  RETURN_IF_ERROR(WithDevice(control, [&]() -> absl::Status {
    ASSIGN_OR_RETURN(report, AdmitProblem(*front_end_, *device_, problem, control));
    return absl::OkStatus();
  }));
  return report;
}

absl::Status Evaluator::SelfTest() {
  absl::Status status = WithDevice({}, [&] { return device_->PlayEmptyTurn({}).status(); });
  // Memory that another process holds is no fault of the GPU.
  if (absl::IsResourceExhausted(status)) status = absl::OkStatus();
  if (status.ok() && !healthy_) status = Internal("the judge's context on the GPU is broken");
  healthy_ = status.ok();
  return status;
}

absl::Status Evaluator::WithDevice(const Control& control,
                                   const std::function<absl::Status()>& work) {
  const std::scoped_lock lock(device_mutex_);
  RETURN_IF_ERROR(device_->Acquire());
  const absl::Time start = absl::Now();
  absl::Status status = work();
  control.held_device(absl::Now() - start);
  if (!device_->Release().ok()) healthy_ = false;
  return status;
}

}  // namespace kernseal
