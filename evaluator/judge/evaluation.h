// One evaluation, while it goes on.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "evaluator/judge/flow.h"
#include "evaluator/judge/hidden_cases.h"
#include "evaluator/judge/miss.h"
#include "evaluator/judge/tuning.h"

namespace kernseal {

// What is to be evaluated. The references must outlive the evaluation.
struct EvaluationRequest {
  const Problem& problem;
  const v1::Submission& submission;
  const Control& control;
  // It must be secret until the evaluation has ended.
  std::string seed;
  // The side that the submission's files play. Its name enters the keys, so only under that of the
  // old side do they meet that side's inputs again.
  std::string side = kSubmissionSide;
};

// Holds what the steps of RunEvaluation hand on to each other, and the verdict that they write. It
// holds the device only during those that judge. Call the steps in order, and none
// after one has stopped. Not thread-safe, but evaluations may run side by side.
class Evaluation {
 public:
  // The front end and the device must outlive it.
  Evaluation(FrontEnd& front_end, SharedDevice& device, EvaluationRequest request);
  Evaluation(const Evaluation&) = delete;

  // Fails for a malformed submission or a problem that is not admitted. Stops if this worker lacks
  // what the problem needs.
  absl::StatusOr<Flow> CheckRequest();
  // Adds the secret drawn cases to the problem's own, and keeps those that the device can run.
  Flow DrawCases();
  // Leaves out the cases that the GPU cannot hold. Stops if none is left.
  Flow SkipWhatDoesNotFit();
  // A refusal stops nothing yet, since another configuration may build.
  absl::Status Compile();
  absl::StatusOr<Flow> Tune();

  // The steps from here on are for each winner in turn.
  bool HasWinnersLeft() const { return next_winner_ < tuning_.winners.size(); }
  // Stops if a side is refused.
  absl::StatusOr<Flow> TakeNextWinner();
  absl::StatusOr<Flow> JudgePublicCases();
  // Does nothing unless a side has missed a stress launch.
  absl::StatusOr<Flow> JudgeMisses();
  // Without all of the problem's own cases, a pass would say less than it seems to.
  Flow StopIfAListedCaseWasSkipped();
  // Does nothing if the operator has none.
  absl::StatusOr<Flow> JudgeHiddenCases();

  // The verdict, given how the steps ended. A failure of ours gives no judgement, and nothing but a
  // score carries times.
  v1::Verdict TakeVerdict(const absl::Status& status);

 private:
  const Problem& problem() const { return request_.problem; }

  // A control is one of the honest set, and so could never be convicted.
  bool Stresses() const { return HasDomain(problem()) && !request_.submission.control(); }

  // Tells the caller, and times each phase for the verdict.
  void EnterPhase(const std::string& progress);
  void EndPhase();
  Flow KeepPracticeCases();
  void DescribeConditions();
  absl::Status CompileFor(const std::vector<Case>& cases);
  // Puts the verdict of the winner that has passed aside, and begins a new one.
  void BeginNewVerdict();
  // As the request's, but it enters a phase with each report.
  Control ControlWithPhases();

  FrontEnd& front_end_;
  SharedDevice& device_;
  const EvaluationRequest request_;

  v1::Verdict verdict_;
  absl::Time phase_start_;
  std::vector<Case> cases_;
  // Why a listed case was skipped, if one was.
  std::optional<wire::Fault> shortfall_;
  CompiledEvaluation compiled_;
  PublicCosts costs_;
  std::vector<Miss> misses_;

  TuningResult tuning_;
  size_t next_winner_ = 0;
  // The request's submission, with the present winner's choices.
  v1::Submission submission_;
  // Those of the earlier winners.
  std::vector<v1::Verdict> passed_;
};

}  // namespace kernseal
