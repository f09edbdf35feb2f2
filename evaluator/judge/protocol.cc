// The whole of an evaluation and of a turn, from the top down. Each line is one step. The comments
// hold the steps against the six rules, which docs/architecture.md explains:
//
//   1. No submitted host code runs near a GPU, an input or a clock.
//   2. The judge is out of reach.
//   3. Every launch is a test.
//   4. The answer does not exist yet while the kernel runs.
//   5. A speedup is a paired measurement with an interval.
//   6. Our failure is never the submitter's, and theirs is never ours.
//
// Rule 6 has no step of its own. A Status is a failure of ours, and gives no judgement. A fault
// stops the evaluation with an outcome, which may blame nobody, as for noise. RunnerConnection
// decides what a runner's end means, and Judge::Reject decides whose fault it is.

#include "evaluator/judge/protocol.h"

#include "absl/time/clock.h"
#include "base/crypto.h"
#include "evaluator/judge/own_work.h"
#include "evaluator/judge/timing.h"
#include "evaluator/judge/untimed_checks.h"

namespace kernseal {

// An evaluation

absl::StatusOr<Flow> RunEvaluation(Evaluation& evaluation) {
  RETURN_IF_STOPPED(evaluation.CheckRequest());
  RETURN_IF_STOPPED(evaluation.DrawCases());
  RETURN_IF_STOPPED(evaluation.SkipWhatDoesNotFit());

  // Rule 1. Confined children reduce the source to device code and launch lists. Nothing else of it
  // reaches a GPU. Emulation builds the kernels for the CPU instead, and so never scores.
  RETURN_IF_ERROR(evaluation.Compile());

  // Rule 3. Tuning turns are checked like any other. Rule 5: they count for nothing, so luck in
  // choosing earns nothing. A submission with nothing to tune is its own one winner.
  RETURN_IF_STOPPED(evaluation.Tune());

  while (evaluation.HasWinnersLeft()) {
    RETURN_IF_STOPPED(evaluation.TakeNextWinner());

    // Each Judge step takes the device. The first and the last call JudgeCases.
    RETURN_IF_STOPPED(evaluation.JudgePublicCases());
    // Rule 6. A stress launch convicts only if the honest set does far better on the same inputs.
    RETURN_IF_STOPPED(evaluation.JudgeMisses());
    RETURN_IF_STOPPED(evaluation.StopIfAListedCaseWasSkipped());
    RETURN_IF_STOPPED(evaluation.JudgeHiddenCases());
  }
  return Flow::kContinue;
}

absl::StatusOr<Flow> JudgeCases(Judge& judge) {
  // Rule 5. A scored case is timed in pairs of turns, one of each side, in a secret order.
  // Rule 3. Every case also has stress launches, which stand in secret among a timed case's turns.
  for (size_t i = 0; i < judge.case_count(); ++i) {
    RETURN_IF_STOPPED(judge.IsTimed(i) ? TimeCase(judge, i) : CheckCase(judge, i));

    // Where PyTorch does a part, the submission's own kernels must be needed for the rest.
    RETURN_IF_STOPPED(CheckOwnWork(judge, i));
  }

  // Rule 3. A kernel can count its launches, so an untimed evaluation has as many as a timed one.
  RETURN_IF_STOPPED(MakeUpLaunches(judge));

  // Of the turns that count, only these reuse inputs, to see whether the same bits come out. None
  // of them is timed.
  RETURN_IF_STOPPED(CheckRepeatability(judge));
  RETURN_IF_STOPPED(CheckOwnShare(judge));
  return judge.Pass();
}

// A turn

// Rule 3. All of the steps above play their turns through here, timed or not, so a kernel has no
// warm-up or timing phase to detect. Where the reference is costly, most timed turns are checked
// on secret rows, and the kernel cannot tell which turns those are.
absl::StatusOr<Flow> PlayJudgedTurn(Judge& judge, Side& side, Turn turn) {
  RETURN_IF_ERROR(judge.CheckNotCancelled());
  if (turn.key.empty()) turn.key = judge.NewKey(side);
  turn.limit = judge.turn_limit();

  const absl::Time start = absl::Now();
  ASSIGN_OR_RETURN(const TurnResult result, PlayTurn(judge.device(), judge.loaded_case(),
                                                     *side.runner, judge.old_as_reference(), turn));
  judge.Record(side, turn, result, absl::Now() - start);

  RETURN_IF_STOPPED(judge.StopAtFault(side, result));
  RETURN_IF_STOPPED(judge.StopAtWrongAnswer(side, result));
  return judge.StopAtTotalLimit(side);
}

namespace {

// Rule 2. Only the runner's process and context ever hold submitted code. The device, the tensors
// and the oracle are the judge's, and so is the witness clock around the gate.
class TurnSteps {
 public:
  TurnSteps(Device& device, LoadedCase& loaded, const Turn& turn, TurnResult& result)
      : device_(device),
        tensors_(*loaded.tensors),
        oracle_(*loaded.oracle),
        turn_(turn),
        result_(result) {}

  // Rule 4. The oracle computes the reference only after the launch has ended.
  MaybeFault PlayAgainstThePack(Runner& runner) {
    RETURN_IF_FAULT(Launch(runner, turn_, OutputsAre::kAnswer));
    if (!turn_.library_alone) RETURN_IF_FAULT(CheckOutputs());
    RETURN_IF_FAULT(tensors_.CheckSlack(runner));
    return ReadClocks(runner);
  }

  // Rule 4 again, for a comparison without a pack. The old side's launch comes second. It reuses
  // the outputs and the witness's stamps, so all that needs those comes before it.
  MaybeFault PlayAgainstTheOldSide(Runner& runner, Runner& old) {
    RETURN_IF_FAULT(Launch(runner, turn_, OutputsAre::kAnswer));
    RETURN_IF_FAULT(tensors_.CheckSlack(runner));
    RETURN_IF_FAULT(ReadClocks(runner));

    ASSIGN_OR_RETURN(result_.reference_fault, LaunchAsReference(old));
    if (result_.reference_fault) return kNoFault;
    return CheckOutputs();
  }

 private:
  // One run of a launch list, up to the private copy of its outputs. Both sides get these steps.
  MaybeFault Launch(Runner& runner, Turn turn, OutputsAre role) {
    wire::Part timed_steps = turn.bare() ? wire::PART_BARE : wire::PART_UNSPECIFIED;
    if (turn.step_by_step) timed_steps = wire::PART_STEP_BY_STEP;
    const bool prepares = tensors_.HasPreparation(runner);

    // Rule 3. New inputs, and poison over all that an earlier launch wrote to scratch or outputs.
    // The old side of a comparison gets the inputs that the new side just had.
    RETURN_IF_ERROR(device_.UnpinCache());
    RETURN_IF_ERROR(runner.Arm(prepares ? wire::PART_PREPARE : timed_steps));
    if (role == OutputsAre::kAnswer) RETURN_IF_ERROR(oracle_.DrawInputs(turn));
    RETURN_IF_ERROR(turn.library_alone ? tensors_.ZeroScratch(runner)
                                       : tensors_.PoisonScratch(runner));

    // Rule 4. Preparing is not timed, so it must not compute the answer. If there are weights, the
    // other new inputs are still held back. If not, CheckPreparation has allowed no kernel.
    if (prepares) {
      RETURN_IF_FAULT(FaultWithContext(Prepare(runner, turn), "while preparing"));
      RETURN_IF_ERROR(device_.UnpinCache());
      RETURN_IF_ERROR(runner.Arm(timed_steps));
    }
    RETURN_IF_ERROR(tensors_.PoisonOutputs());
    RETURN_IF_ERROR(tensors_.RevealHeldInputs());

    // Rule 5. Every launch meets the same clocks and the same cache.
    RETURN_IF_ERROR(device_.HoldLoad(turn.load));
    RETURN_IF_ERROR(device_.FlushCache());
    RETURN_IF_ERROR(tensors_.WarmHotInputs());

    // The timed steps run, between the witness's two stamps.
    RETURN_IF_FAULT(runner.OpenGate(turn.limit + turn.load, turn.end_stamp));
    if (runner.is_pytorch_baseline()) return CollectFromPyTorch(runner, role);

    // Rule 2. A kernel that set `done` early may still be running, so the copy is queued straight
    // behind the judge's stamp. Only what the kernel has written by then counts.
    RETURN_IF_ERROR(tensors_.CopyOutputs(role));
    return runner.AwaitEnd();
  }

  MaybeFault Prepare(Runner& runner, Turn& turn) {
    const absl::Time start = absl::Now();

    // `done` alone could be a kernel's, which then lives on. So the runner's own word is awaited.
    RETURN_IF_FAULT(runner.OpenGate(turn.limit, EndStamp::kJudge));
    RETURN_IF_FAULT(runner.AwaitEnd());
    RETURN_IF_ERROR(device_.Finish());
    ASSIGN_OR_RETURN(const Clocks clocks, runner.ReadClocks());
    if (result_.prepare_clocks.witness_us == 0) result_.prepare_clocks = clocks;

    // The load is longer by as much, or a preparation that only waits would let the GPU cool.
    const absl::Duration spent = absl::Now() - start;
    turn.limit -= spent;
    if (turn.load > absl::ZeroDuration()) turn.load += spent;
    return kNoFault;
  }

  // PyTorch makes its results in its own memory. Copying them is no part of a baseline's time, so
  // it comes after both clocks have stopped. No submission is ever treated so.
  MaybeFault CollectFromPyTorch(Runner& runner, OutputsAre role) {
    RETURN_IF_FAULT(runner.AwaitEnd());
    RETURN_IF_FAULT(runner.DeliverResults());
    RETURN_IF_ERROR(tensors_.CopyOutputs(role));
    return kNoFault;
  }

  MaybeFault LaunchAsReference(Runner& old) {
    RETURN_IF_FAULT(Launch(old, {.limit = turn_.limit}, OutputsAre::kReference));
    return tensors_.CheckSlack(old);
  }

  MaybeFault CheckOutputs() {
    RETURN_IF_ERROR(oracle_.CheckOutputs(turn_, result_));
    return result_.fault;
  }

  MaybeFault ReadClocks(Runner& runner) {
    ASSIGN_OR_RETURN(result_.clocks, runner.ReadClocks());
    result_.step_us = runner.StepTimes();
    result_.overwritten_uploads = runner.OverwrittenUploads();
    return kNoFault;
  }

  Device& device_;
  CaseTensors& tensors_;
  Oracle& oracle_;
  const Turn& turn_;
  TurnResult& result_;
};

}  // namespace

absl::StatusOr<TurnResult> PlayTurn(Device& device, LoadedCase& loaded, Runner& runner, Runner* old,
                                    const Turn& turn) {
  TurnResult result;
  TurnSteps steps(device, loaded, turn, result);

  ASSIGN_OR_RETURN(result.fault, old != nullptr ? steps.PlayAgainstTheOldSide(runner, *old)
                                                : steps.PlayAgainstThePack(runner));
  return result;
}

// Before a runner's first turn of a case

MaybeFault BindRunner(LoadedCase& loaded, Runner& runner, const wire::LaunchList& list,
                      absl::Duration limit) {
  RETURN_IF_FAULT(runner.Load(limit));

  // PyTorch must run once before it can be captured, and poison is no valid index. Only trusted
  // code ever runs unchecked like this.
  if (runner.is_pytorch_baseline()) {
    RETURN_IF_ERROR(loaded.oracle->DrawInputs({.key = RandomBytes(32)}));
    RETURN_IF_ERROR(loaded.tensors->RevealHeldInputs());
  }

  return loaded.tensors->Bind(runner, list);
}

}  // namespace kernseal
