#include "evaluator/judge/judge.h"

#include <algorithm>

#include "absl/strings/escaping.h"
#include "absl/time/clock.h"
#include "base/crypto.h"
#include "base/limits.h"
#include "evaluator/judge/feedback.h"
#include "evaluator/judge/protocol.h"
#include "evaluator/judge/recurrence.h"
#include "evaluator/judge/verdict.h"
#include "evaluator/judge/witness.h"
#include "evaluator/launch/scopes.h"
#include "evaluator/launch/uploads.h"
#include "evaluator/problem/cases.h"
#include "evaluator/problem/stress_cases.h"
#include "proto/values.h"

namespace kernseal {
namespace {

constexpr int kTurnsToFindAnotherProcess = 12;

bool IsInterpreted(const wire::Module& module) {
  return std::ranges::any_of(module.kernels(),
                             [](const wire::Kernel& kernel) { return !kernel.recipe().empty(); });
}

// By turns of trusted code alone, so that no kernel can plead a busy GPU.
absl::StatusOr<bool> IsCrowded(Device& device) {
  if (device.info().target.emulated()) return false;
  device.Quiesce();

  std::vector<Clocks> turns(kTurnsToFindAnotherProcess);
  for (Clocks& turn : turns) {
    ASSIGN_OR_RETURN(turn, device.PlayEmptyTurn({}));
  }
  return WitnessCalibration(turns, {}).disturbed();
}

}  // namespace

Judge::Judge(Device& device, const CompiledEvaluation& compiled, const Control& control,
             v1::Verdict& verdict)
    : device_(device),
      compiled_(compiled),
      control_(control),
      verdict_(verdict),
      stress_deck_(compiled.seed, compiled.problem->profiles.size()) {
  submission_.code = &compiled.submission;
  if (compiled.opponent) opponent_.code = &*compiled.opponent;

  for (const CompiledCase& each : compiled.cases) {
    const Case& shape = each.shape;
    v1::CaseResult& result = *verdict.add_cases();
    result.set_name(shape.name);
    result.set_scored(shape.scored);
    result.mutable_dimensions()->insert(shape.dimensions.begin(), shape.dimensions.end());
  }
}

std::vector<Side*> Judge::untrusted_sides() {
  if (opponent_.code == nullptr || opponent_.code->trusted) return {&submission_};
  return {&submission_, &opponent_};
}

bool Judge::IsTimed(size_t case_index) const {
  return compiled_.timed && compiled_.cases[case_index].shape.scored;
}

absl::StatusOr<Flow> Judge::LoadCase(size_t case_index, const std::vector<Side*>& sides) {
  loaded_.reset();
  case_index_ = case_index;
  ASSIGN_OR_RETURN(loaded_, device_.LoadCase(problem(), compiled_.cases[case_index]));

  for (Side* side : sides) {
    side->overwritten_uploads = side->charged_uploads = {};
    RETURN_IF_STOPPED(Bind(*side));
  }
  return Flow::kContinue;
}

absl::StatusOr<Flow> Judge::ReplaceRunner(Side& side) {
  side.runner.reset();
  return Bind(side);
}

absl::StatusOr<Flow> Judge::ChargeUploads(Side& side) {
  if (side.charged_uploads == side.overwritten_uploads) return Flow::kContinue;
  side.charged_uploads = side.overwritten_uploads;

  const wire::LaunchList& list = side.code->build.lists[case_index_];
  const bool has_room = list.scratch_size() < limits::kScratchTensors &&
                        list.steps_size() + std::ssize(side.charged_uploads) <= limits::kSteps;
  if (!has_room) {
    const char* const message =
        "a kernel overwrites an upload, and the list has no room to time it";
    return RejectSide(side, MakeFault(v1::INVALID_PLAN, message));
  }

  feedback().add_notes(absl::StrCat(
      "In case ", shape().name, ", the ", side.code->name, " side's kernels overwrite ",
      side.charged_uploads.size(), " of its untimed uploads or fills. Each is timed as a memset."));
  return ReplaceRunner(side);
}

absl::StatusOr<Flow> Judge::Bind(Side& side) {
  const Build& build = side.code->build;
  if (side.runner == nullptr) {
    ASSIGN_OR_RETURN(side.runner, device_.StartRunner(build.module, side.code->trusted));
  }

  const absl::Time start = absl::Now();
  const auto tensor_count = static_cast<int>(problem().tensors.size());
  const wire::LaunchList list =
      ChargingFor(side.charged_uploads, build.lists[case_index_], tensor_count);
  ASSIGN_OR_RETURN(const auto fault, BindRunner(*loaded_, *side.runner, list, turn_limit()));
  side.spent += side.runner->TakeOwnTime();
  side.slowest_binding = std::max(side.slowest_binding, absl::Now() - start);

  if (fault) return RejectSide(side, *fault);
  return Flow::kContinue;
}

absl::Status Judge::CheckNotCancelled() const {
  if (control_.cancelled()) return absl::CancelledError("the evaluation was cancelled");
  return absl::OkStatus();
}

std::string Judge::NewKey(const Side& side) const {
  const auto earlier_turns = std::ranges::count(side.played, case_index_, &PlayedTurn::case_index);
  const std::string purpose =
      absl::StrCat("turn ", earlier_turns, " of ", side.code->name, " in ", shape().name);
  return DeriveKey(compiled_.seed, purpose);
}

absl::Duration Judge::turn_limit() const {
  return std::min(compiled_.turn_limit * SizeBeyondTheScored(problem(), shape()),
                  compiled_.total_limit);
}

Runner* Judge::old_as_reference() const {
  return problem().judged_by_old ? opponent_.runner.get() : nullptr;
}

void Judge::Record(Side& side, const Turn& turn, const TurnResult& result, absl::Duration elapsed) {
  // The judge's own work, such as the load and the reference, is not the side's doing.
  const absl::Duration witnessed =
      absl::Microseconds(result.clocks.witness_us + result.clocks.return_us);
  const absl::Duration own_time = std::max(side.runner->TakeOwnTime() - turn.load, witnessed);
  if (!turn.uncharged) side.spent += own_time;

  const absl::Duration spent = std::max(elapsed - turn.load - result.check.python_time, witnessed);
  side.overwritten_uploads.insert(result.overwritten_uploads.begin(),
                                  result.overwritten_uploads.end());

  const bool fully_checked = turn.full_check || !IsSampled(problem(), shape());
  side.played.push_back({
      .case_index = case_index_,
      .turn = turn,
      .clocks = result.clocks,
      .prepare_clocks = result.prepare_clocks,
      .step_us = result.step_us,
      .fingerprint = result.check.fingerprint,
      .python_time = result.check.python_time,
      .spent = spent,
      .fully_checked = fully_checked,
  });
  if (&side != &submission_) return;

  v1::CaseResult& counts = case_result();
  counts.set_launches(counts.launches() + 1);
  if (turn.stress) counts.set_stress_launches(counts.stress_launches() + 1);
  if (fully_checked) {
    counts.set_full_checks(counts.full_checks() + 1);
  } else {
    counts.set_sampled_rows(static_cast<int32_t>(problem().sampled_rows));
  }
}

absl::StatusOr<Flow> Judge::StopAtFault(const Side& side, const TurnResult& result) {
  if (result.fault) return Reject(side, *result.fault, &side.played.back().turn);
  if (result.reference_fault) return RejectSide(opponent_, *result.reference_fault);
  return Flow::kContinue;
}

absl::StatusOr<Flow> Judge::StopAtWrongAnswer(const Side& side, const TurnResult& result) {
  const Profile& profile = problem().profiles[side.played.back().turn.profile];
  ASSIGN_OR_RETURN(Finding finding, Assess(problem(), shape(), profile, result.check.errors));

  // Nobody calibrated a stress launch's inputs, so the honest set must try them first.
  if (side.played.back().turn.stress) {
    if (IsMiss(problem(), finding)) NoteMiss(side, finding);
    return Flow::kContinue;
  }

  if (&side == &submission_) {
    case_result().set_error_share(std::max(case_result().error_share(), finding.share));
  }

  if (finding.passes()) return Flow::kContinue;

  finding.message += HintAtTf32(problem(), *side.code->build.module, result.check.errors);
  ASSIGN_OR_RETURN(const Flow flow, RejectLastTurn(side, finding));

  const std::string note =
      compiled_.repeats_wrong_turn ? DescribeRecurrence(*this, side, result.check.errors) : "";
  if (!note.empty()) feedback().add_notes(note);
  return flow;
}

absl::StatusOr<Flow> Judge::StopAtTotalLimit(const Side& side) {
  if (side.code->trusted || side.spent <= compiled_.total_limit) return Flow::kContinue;

  const std::string limit = absl::FormatDuration(compiled_.total_limit);
  return RejectSide(side,
                    MakeFault(v1::TIME_LIMIT, "the turns took more than " + limit + " in all"));
}

absl::StatusOr<Flow> Judge::RejectLastTurn(const Side& side, const Finding& finding) {
  *verdict_.mutable_failure()->mutable_evidence() = finding.evidence;
  return Reject(side, MakeFault(v1::WRONG_ANSWER, finding.message), &side.played.back().turn);
}

absl::StatusOr<Flow> Judge::RejectSide(const Side& side, const wire::Fault& fault) {
  return Reject(side, fault, nullptr);
}

std::string Judge::Locate(const Side& side, const Turn* turn, v1::Failure& failure) const {
  failure.set_case_name(shape().name);
  failure.mutable_dimensions()->insert(shape().dimensions.begin(), shape().dimensions.end());
  std::string place = "case " + Describe(problem(), shape());
  if (turn == nullptr) return place;

  failure.set_profile(problem().profiles[turn->profile].name);
  failure.set_launch(static_cast<int32_t>(side.played.size()));
  failure.set_input_key(absl::BytesToHexString(turn->key));
  if (turn->stress) failure.set_stress(NameOf(*turn->stress));
  return absl::StrCat(place, ", profile ", failure.profile(), ", launch ", failure.launch());
}

void Judge::NoteMiss(const Side& side, const Finding& finding) {
  const Turn& turn = side.played.back().turn;
  Miss miss{
      .side = side.code->name, .case_index = case_index_, .turn = turn, .share = finding.share};

  *miss.failure.mutable_evidence() = finding.evidence;
  miss.message = absl::StrCat(Locate(side, &turn, miss.failure), ": ", finding.message,
                              ExplainStress(problem(), shape(), turn));
  misses_.push_back(std::move(miss));
}

absl::StatusOr<Flow> Judge::Reject(const Side& side, wire::Fault fault, const Turn* turn) {
  if (fault.outcome() == v1::TIME_LIMIT && IsInterpreted(*side.code->build.module)) {
    const char* const cause = "this needs a GPU, since Triton's interpreter is too slow for it: ";
    fault = MakeFault(v1::UNSUPPORTED, cause + fault.message());
  }
  if (fault.outcome() == v1::TIME_LIMIT) {
    ASSIGN_OR_RETURN(const bool is_crowded, IsCrowded(device_));
    const std::string excuse = fault.message() + ", but another process is using the GPU";
    if (is_crowded) return GiveUp(MakeFault(v1::INCONCLUSIVE, excuse));
  }

  const std::string place = Locate(side, turn, *verdict_.mutable_failure());
  const bool is_stressed = turn != nullptr && turn->stress;
  const std::string unusual = is_stressed ? ExplainStress(problem(), shape(), *turn) : "";

  fault.set_message(absl::StrCat(place, ": ", fault.message(), unusual));
  if (side.code->trusted) return Internal("the problem's baseline failed in ", fault.message());

  ReportRunners(side);
  return StopWith(fault, side.code->name, verdict_);
}

Flow Judge::GiveUp(const wire::Fault& fault) {
  ReportRunners(submission_);
  return StopWith(fault, "", verdict_);
}

Flow Judge::Pass() {
  ReportRunners(submission_);
  if (speedups_.empty()) {
    verdict_.set_outcome(v1::CHECKED);
    return Flow::kContinue;
  }

  verdict_.set_outcome(v1::SCORED);
  *verdict_.mutable_speedup() = IntervalOf(stats::GeometricMean(speedups_));
  verdict_.set_comparison(ComparisonOf(verdict_.speedup()));
  return Flow::kContinue;
}

// Adds what only the runners know: their libraries, and what one side's kernels printed.
void Judge::ReportRunners(const Side& printing) {
  if (submission_.runner != nullptr && verdict_.has_submission()) {
    verdict_.mutable_submission()->set_library(submission_.runner->Library());
  }
  if (opponent_.runner != nullptr) {
    verdict_.mutable_baseline()->set_library(opponent_.runner->Library());
  }

  const std::string output = printing.runner != nullptr ? printing.runner->Output() : "";
  if (!output.empty()) feedback().set_output(output);
}

absl::Duration Judge::SlowestMeanTurn() const {
  absl::Duration slowest;
  for (const Side* side : {&submission_, &opponent_}) {
    std::vector<absl::Duration> totals(case_count());
    std::vector<int> counts(case_count());
    for (const PlayedTurn& played : side->played) {
      if (!played.fully_checked || played.turn.stress) continue;

      totals[played.case_index] += played.spent;
      ++counts[played.case_index];
    }

    for (size_t i = 0; i < case_count(); ++i) {
      if (counts[i] > 0) slowest = std::max(slowest, totals[i] / counts[i]);
    }
  }
  return slowest;
}

absl::Duration Judge::SlowestPythonTime() const {
  absl::Duration slowest;
  for (const Side* side : {&submission_, &opponent_}) {
    for (const PlayedTurn& played : side->played) slowest = std::max(slowest, played.python_time);
  }
  return slowest;
}

}  // namespace kernseal
