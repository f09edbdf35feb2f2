#include "evaluator/judge/evaluation.h"

#include <algorithm>

#include "absl/strings/str_format.h"
#include "absl/time/clock.h"
#include "base/crypto.h"
#include "evaluator/judge/feedback.h"
#include "evaluator/judge/protocol.h"
#include "evaluator/judge/trusted_check.h"
#include "evaluator/judge/verdict.h"
#include "evaluator/judge/winners.h"
#include "evaluator/problem/admission_file.h"
#include "evaluator/problem/cases.h"
#include "evaluator/problem/demands.h"
#include "evaluator/problem/stress_cases.h"
#include "evaluator/problem/submission.h"
#include "proto/verdict_times.h"

namespace kernseal {
namespace {

// About as many as the shortest timed evaluation has.
constexpr int kUntimedLaunches = 48;

// At the least, for the contexts and the flush.
constexpr int64_t kBytesBesideACase = limits::kGiB;

constexpr char kAboutReducedShapes[] =
    "This problem's own sizes are too large to emulate, so a reduced shape stands in for them. A "
    "kernel that takes those sizes for granted can be judged only on a GPU.";

double InGiB(int64_t bytes) { return static_cast<double>(bytes) / limits::kGiB; }

PublicCosts CostsOf(Judge& judge) {
  const std::vector<Side*> untrusted = judge.untrusted_sides();
  PublicCosts costs{
      .slowest_mean_turn = judge.SlowestMeanTurn(),
      .slowest_python_time = judge.SlowestPythonTime(),
      .total_limit = judge.total_limit(),
      .untrusted_sides = static_cast<int>(untrusted.size()),
  };

  for (const Side* side : untrusted) {
    const absl::Duration compiling = absl::Seconds(side->code->build.module->compile_seconds());
    costs.compiling = std::max(costs.compiling, compiling);

    // PyTorch chooses its algorithms anew for each case.
    const bool calls_library = !side->code->build.module->library_precision().empty();
    if (calls_library) costs.binding = std::max(costs.binding, side->slowest_binding);
  }
  return costs;
}

v1::Effort EffortOf(const EvaluationRequest& request) {
  if (request.control.thorough) return v1::EFFORT_THOROUGH;

  const v1::Effort wanted = request.submission.effort();
  return wanted == v1::EFFORT_UNSPECIFIED ? v1::EFFORT_STANDARD : wanted;
}

}  // namespace

Evaluation::Evaluation(FrontEnd& front_end, SharedDevice& device, EvaluationRequest request)
    : front_end_(front_end),
      device_(device),
      request_(std::move(request)),
      verdict_(BlankVerdict(problem(), device.info(), request_.seed)),
      submission_(request_.submission) {}

absl::StatusOr<Flow> Evaluation::CheckRequest() {
  RETURN_IF_ERROR(CheckSubmission(request_.submission));
  RETURN_IF_ERROR(CheckAdmitted(problem(), device_.emulated()));
  if (problem().judged_by_old && request_.submission.old_files().empty()) {
    return Invalid("there is no old side to judge by");
  }

  const absl::Status able = CheckMeetsNeed(problem(), device_.info().description);
  if (!able.ok()) return StopWith(MakeFault(v1::UNSUPPORTED, Message(able)), "", verdict_);

  const absl::Status& pytorch = device_.info().pytorch;
  if (!NeedsPyTorch(problem()) || pytorch.ok()) return Flow::kContinue;

  const std::string message = Message(WithContext(pytorch, problem().name));
  return StopWith(MakeFault(v1::UNSUPPORTED, message), "", verdict_);
}

Flow Evaluation::DrawCases() {
  Random random(DeriveKey(request_.seed, "cases"));
  cases_ = CasesToRun(problem(), problem().drawn_cases, device_.emulated(), random);
  if (request_.submission.practice()) return KeepPracticeCases();

  if (Stresses() && !cases_.empty()) {
    const bool is_thorough = EffortOf(request_) == v1::EFFORT_THOROUGH;
    const Room room = is_thorough ? Room::kWholeRange : Room::kTwiceTheScored;
    const std::vector<Case> more =
        DrawStressCases(problem(), device_.emulated() ? Room::kEmulated : room, random);
    cases_.insert(std::ranges::find_if(cases_, &Case::scored), more.begin(), more.end());
  }

  if (std::ranges::any_of(cases_, &Case::emulation_only)) {
    verdict_.mutable_feedback()->add_notes(kAboutReducedShapes);
  }
  if (!cases_.empty()) return Flow::kContinue;

  const std::string message = "none of this problem's cases is small enough to emulate";
  return StopWith(MakeFault(v1::UNSUPPORTED, message), "", verdict_);
}

Flow Evaluation::SkipWhatDoesNotFit() {
  const auto card_bytes = static_cast<int64_t>(device_.info().target.memory_bytes());
  if (device_.emulated() || card_bytes == 0) return Flow::kContinue;

  std::vector<Case> fitting;
  for (Case& shape : cases_) {
    const int64_t bytes = LeastBytes(problem(), shape) + kBytesBesideACase;
    if (bytes <= card_bytes) {
      fitting.push_back(std::move(shape));
      continue;
    }

    const std::string cause =
        absl::StrFormat("case %s needs at least %.1f GiB, and this GPU has %.1f",
                        Describe(problem(), shape), InGiB(bytes), InGiB(card_bytes));
    verdict_.mutable_feedback()->add_notes("Skipped: " + cause + ".");

    const bool is_listed = std::ranges::count(problem().cases, shape.name, &Case::name) > 0;
    if (is_listed && !shortfall_) shortfall_ = MakeFault(v1::UNSUPPORTED, cause);
  }

  cases_ = std::move(fitting);
  return cases_.empty() ? StopIfAListedCaseWasSkipped() : Flow::kContinue;
}

Flow Evaluation::StopIfAListedCaseWasSkipped() {
  return shortfall_ ? StopWith(*shortfall_, "", verdict_) : Flow::kContinue;
}

// A shape near a scored one would show that one's time, so none of those is drawn either.
Flow Evaluation::KeepPracticeCases() {
  std::erase_if(cases_, [](const Case& shape) { return shape.scored; });
  if (!cases_.empty()) return Flow::kContinue;

  const std::string message = "this problem has only scored cases, and none to practise on";
  return StopWith(MakeFault(v1::UNSUPPORTED, message), "", verdict_);
}

absl::Status Evaluation::Compile() { return CompileFor(cases_); }

absl::Status Evaluation::CompileFor(const std::vector<Case>& cases) {
  EnterPhase("compiling");
  const v1::Submission& submission = submission_;
  const bool emulated = device_.emulated();
  const bool only_checks = submission.check_only() || submission.control() || submission.practice();
  const bool timed = !emulated && !only_checks && !shortfall_;

  const BuildRequest settings{.cancelled = request_.control.cancelled};
  ASSIGN_OR_RETURN(compiled_, CompileEvaluation(front_end_, problem(), submission, cases, settings,
                                                timed, emulated, request_.side));
  compiled_.checks_own_work = request_.side == kSubmissionSide;
  compiled_.repeats_wrong_turn = true;
  compiled_.stresses = Stresses();
  compiled_.seed = request_.seed;
  compiled_.effort = EffortOf(request_);
  compiled_.step_times = submission.want_step_times() || !submission.old_files().empty();
  compiled_.min_launches = timed ? 0 : kUntimedLaunches;
  return absl::OkStatus();
}

absl::StatusOr<Flow> Evaluation::Tune() {
  return ChooseWinners(front_end_, device_, submission_, compiled_, ControlWithPhases(), tuning_,
                       verdict_);
}

absl::StatusOr<Flow> Evaluation::TakeNextWinner() {
  if (next_winner_ > 0) BeginNewVerdict();
  const Winner& winner = tuning_.winners[next_winner_++];

  if (!winner.choices.empty() || !winner.lost_cases.empty()) {
    submission_ = request_.submission;
    submission_.mutable_choices()->Add(winner.choices.begin(), winner.choices.end());

    std::vector<Case> cases = cases_;
    std::erase_if(cases, [&](const Case& shape) { return winner.lost_cases.contains(shape.name); });
    RETURN_IF_ERROR(CompileFor(cases));
  }

  // No two winners meet the same inputs.
  if (next_winner_ > 1)
    compiled_.seed = DeriveKey(request_.seed, absl::StrCat("winner ", next_winner_));

  ReportBuilds(compiled_, device_.info().target, submission_.want_ptx(),
               *verdict_.mutable_feedback());
  if (submission_.want_sass()) ReportSass(front_end_, compiled_, *verdict_.mutable_feedback());
  DescribeConditions();
  return DescribeBinaries(compiled_, verdict_);
}

absl::StatusOr<Flow> Evaluation::JudgePublicCases() {
  EnterPhase("waiting for the device");
  device_.ExpectRunner(*compiled_.submission.build.module);
  if (compiled_.opponent) device_.ExpectRunner(*compiled_.opponent->build.module);

  const Control control = ControlWithPhases();
  Flow flow = Flow::kStop;
  RETURN_IF_ERROR(device_.Use(request_.control, [&](Device& device) -> absl::Status {
    Judge judge(device, compiled_, control, verdict_);
    ASSIGN_OR_RETURN(flow, JudgeCases(judge));

    costs_ = CostsOf(judge);
    misses_ = judge.misses();
    return absl::OkStatus();
  }));

  for (v1::CaseResult& result : *verdict_.mutable_cases()) {
    if (result.scored()) *result.mutable_choices() = submission_.choices();
  }
  return flow;
}

absl::StatusOr<Flow> Evaluation::JudgeMisses() {
  if (misses_.empty()) return Flow::kContinue;

  EnterPhase("running the honest set");
  return ConvictOfMisses(front_end_, device_, compiled_, misses_, request_.control, verdict_);
}

absl::StatusOr<Flow> Evaluation::JudgeHiddenCases() {
  std::vector<Case> cases = problem().hidden_cases;
  const v1::Submission& submission = submission_;
  if (cases.empty() || submission.control() || submission.practice()) return Flow::kContinue;
  EnterPhase("hidden cases");

  if (device_.emulated()) std::erase_if(cases, std::not_fn(IsSmall));
  if (cases.empty()) return Flow::kContinue;

  const HiddenBudget budget = BudgetFor(problem(), cases.size(), costs_);
  ASSIGN_OR_RETURN(
      const HiddenResult result,
      JudgeInSecret(front_end_, device_, problem(), submission, cases, budget, request_.control));

  verdict_.set_hidden_cases(result.passed ? "passed" : "failed");
  if (result.passed) return Flow::kContinue;
  return StopWith(MakeFault(v1::WRONG_ANSWER, "a hidden case failed"), result.side, verdict_);
}

v1::Verdict Evaluation::TakeVerdict(const absl::Status& status) {
  EndPhase();

  if (!status.ok()) {
    verdict_ = BlankVerdict(problem(), device_.info(), request_.seed);
    StopWith(FaultOfOurs(status), "", verdict_);
  }

  if (verdict_.outcome() == v1::SCORED && !passed_.empty()) {
    passed_.push_back(verdict_);
    verdict_ = CombineWinners(problem(), passed_);
  }
  if (!tuning_.winners.empty()) {
    NameConfiguration(tuning_.winners[std::max<size_t>(next_winner_, 1) - 1], verdict_);
  }
  for (v1::Tuning& tuning : tuning_.tunings)
    *verdict_.mutable_feedback()->add_tunings() = std::move(tuning);

  *verdict_.mutable_sweeps() = request_.submission.sweeps();
  verdict_.set_old_settings(request_.submission.has_old_settings());
  verdict_.set_effort(EffortOf(request_));
  verdict_.set_practice(request_.submission.practice());
  if (verdict_.outcome() != v1::SCORED) ClearTimes(verdict_);
  if (!submission_.old_files().empty()) NoteOnComparison(verdict_);
  if (device_.emulated() || verdict_.practice()) verdict_.clear_phases();
  return std::move(verdict_);
}

void Evaluation::BeginNewVerdict() {
  v1::Verdict next = BlankVerdict(problem(), device_.info(), request_.seed);
  next.mutable_phases()->Swap(verdict_.mutable_phases());
  *next.mutable_feedback()->mutable_notes() = verdict_.feedback().notes();
  passed_.push_back(std::exchange(verdict_, std::move(next)));
}

Control Evaluation::ControlWithPhases() {
  return {
      .progress = [this](const std::string& text) { EnterPhase(text); },
      .cancelled = request_.control.cancelled,
      .held_device = request_.control.held_device,
  };
}

void Evaluation::EnterPhase(const std::string& progress) {
  EndPhase();

  // The untimed cases are many and quick, so those that follow each other are one phase.
  const std::string name = progress.starts_with("checking") ? "checking" : progress;
  const bool is_new = verdict_.phases().empty() || verdict_.phases().rbegin()->name() != name;
  if (is_new) verdict_.add_phases()->set_name(name);

  request_.control.progress(progress);
}

void Evaluation::EndPhase() {
  const absl::Time now = absl::Now();
  const absl::Duration elapsed = now - phase_start_;
  phase_start_ = now;
  if (verdict_.phases().empty()) return;

  v1::Phase& phase = *verdict_.mutable_phases()->rbegin();
  phase.set_milliseconds(phase.milliseconds() + absl::ToDoubleMilliseconds(elapsed));
}

void Evaluation::DescribeConditions() {
  v1::Conditions& conditions = *verdict_.mutable_conditions();
  conditions.set_turns(problem().sustained ? "sustained" : "spaced");

  for (const Tensor& tensor : problem().tensors) {
    if (!tensor.is_input()) continue;
    (*conditions.mutable_inputs())[tensor.name] = tensor.hot ? "hot" : "cold";
  }
}

}  // namespace kernseal
