#include "evaluator/judge/referee.h"

#include <algorithm>

#include "absl/strings/escaping.h"
#include "absl/time/clock.h"
#include "base/crypto.h"
#include "evaluator/launch/fault.h"
#include "evaluator/launch/scopes.h"
#include "evaluator/problem/cases.h"

namespace kernseal {

void Reject(const wire::Fault& fault, const std::string& side, v1::Verdict& verdict) {
  verdict.set_outcome(fault.outcome());
  if (!side.empty()) verdict.mutable_failure()->set_side(side);
  v1::Feedback& feedback = *verdict.mutable_feedback();
  feedback.set_message(fault.message());
  feedback.set_file(fault.file());
  feedback.set_line(fault.line());
  if (!fault.log().empty()) feedback.set_compiler_log(fault.log());
}

Referee::Referee(Device& device, const Trial& trial, const Control& control, v1::Verdict& verdict)
    : device_(device), trial_(trial), control_(control), verdict_(verdict) {
  submission_.entrant = &trial.submission;
  if (trial.opponent) opponent_.entrant = &*trial.opponent;
  for (const PreparedCase& prepared : trial.cases) {
    v1::CaseResult& result = *verdict.add_cases();
    result.set_name(prepared.shape.name);
    result.set_scored(prepared.shape.scored);
    result.mutable_dimensions()->insert(prepared.shape.dimensions.begin(),
                                        prepared.shape.dimensions.end());
  }
}

Going Referee::Enter(size_t case_index, const std::vector<Side*>& sides) {
  case_index_ = case_index;
  stage_.reset();
  ASSIGN_OR_RETURN(stage_, device_.Prepare(*trial_.problem, trial_.cases[case_index]));
  for (Side* side : sides) GO_ON(Bind(*side));
  return true;
}

Going Referee::Renew(Side& side) {
  side.runner.reset();
  return Bind(side);
}

Going Referee::Bind(Side& side) {
  const Entrant& entrant = *side.entrant;
  if (side.runner == nullptr) {
    ASSIGN_OR_RETURN(side.runner, device_.StartRunner(entrant.build.module, entrant.trusted));
  }
  const absl::Time start = absl::Now();
  ASSIGN_OR_RETURN(std::optional<wire::Fault> fault,
                   stage_->Bind(*side.runner, entrant.build.lists[case_index_], Limit()));
  side.spent += absl::Now() - start;
  return fault ? Fail(side, *std::move(fault), nullptr) : true;
}

Going Referee::Play(Side& side, Turn turn) {
  if (control_.cancelled()) return absl::CancelledError("the evaluation was cancelled");
  const Problem& problem = *trial_.problem;
  const auto earlier = std::ranges::count(side.played, case_index_, &Played::case_index);
  if (turn.key.empty())
    turn.key = DeriveKey(trial_.seed, absl::StrCat("turn ", earlier, " of ", side.entrant->name,
                                                   " in ", shape().name));
  turn.limit = Limit();
  if (problem.judged_by_old) turn.reference = opponent_.runner.get();

  const absl::Time start = absl::Now();
  ASSIGN_OR_RETURN(TurnResult outcome, stage_->Play(*side.runner, turn));
  side.spent += std::max(absl::Microseconds(outcome.clocks.witness_us),
                         absl::Now() - start - turn.load - outcome.oracle_time);
  control_.used_oracle(outcome.oracle_time);
  side.played.push_back({case_index_, turn, outcome.fingerprint, outcome.clocks, outcome.step_us,
                         outcome.oracle_time});
  if (&side == &submission_) {
    const bool full = turn.full_check || !IsSampled(problem, shape());
    result().set_launches(result().launches() + 1);
    result().set_full_checks(result().full_checks() + (full ? 1 : 0));
    if (!full) result().set_sampled_rows(static_cast<int32_t>(problem.sampled_rows));
  }
  if (outcome.fault) return Fail(side, *std::move(outcome.fault), &turn);
  if (outcome.reference_fault) return Fail(opponent_, *std::move(outcome.reference_fault), nullptr);

  ASSIGN_OR_RETURN(const Finding finding,
                   Assess(problem, shape(), problem.profiles[turn.profile], outcome.errors));
  if (&side == &submission_)
    result().set_error_share(std::max(result().error_share(), finding.share));
  if (!finding.passes()) return RejectLastTurn(side, finding);
  if (side.entrant->trusted || side.spent <= trial_.total_limit) return true;
  return Stop(&side, v1::TIME_LIMIT,
              "the turns took more than " + absl::FormatDuration(trial_.total_limit) + " in all");
}

Going Referee::RejectLastTurn(const Side& side, const Finding& finding) {
  *verdict_.mutable_failure()->mutable_evidence() = finding.evidence;
  return Fail(side, MakeFault(v1::WRONG_ANSWER, finding.message), &side.played.back().turn);
}

Going Referee::Stop(const Side* side, v1::Outcome outcome, const std::string& message) {
  if (side != nullptr) return Fail(*side, MakeFault(outcome, message), nullptr);
  Reject(MakeFault(outcome, message), "", verdict_);
  return false;
}

Going Referee::Fail(const Side& side, wire::Fault fault, const Turn* turn) {
  v1::Failure& failure = *verdict_.mutable_failure();
  failure.set_case_name(shape().name);
  failure.mutable_dimensions()->insert(shape().dimensions.begin(), shape().dimensions.end());
  std::string place = "case " + Describe(*trial_.problem, shape());
  if (turn != nullptr) {
    failure.set_profile(trial_.problem->profiles[turn->profile].name);
    failure.set_launch(static_cast<int32_t>(side.played.size()));
    failure.set_input_key(absl::BytesToHexString(turn->key));
    absl::StrAppend(&place, ", profile ", failure.profile(), ", launch ", failure.launch());
  }
  fault.set_message(absl::StrCat(place, ": ", fault.message()));
  if (side.entrant->trusted) return Internal("the problem's baseline failed in ", fault.message());
  Reject(fault, side.entrant->name, verdict_);
  return false;
}

}  // namespace kernseal
