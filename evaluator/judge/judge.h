// The judge's books for one evaluation: its sides, the loaded case, and the verdict.
#pragma once

#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "evaluator/device/device.h"
#include "evaluator/judge/compile.h"
#include "evaluator/judge/control.h"
#include "evaluator/judge/flow.h"
#include "evaluator/judge/miss.h"
#include "evaluator/judge/stress_deck.h"
#include "evaluator/stats/paired.h"

namespace kernseal {

// What the judge keeps of a turn.
struct PlayedTurn {
  size_t case_index = 0;
  Turn turn;
  Clocks clocks;
  Clocks prepare_clocks;
  std::vector<double> step_us;
  uint64_t fingerprint = 0;
  // Spent in the pack's Python.
  absl::Duration python_time;
  // What counted towards the side's total limit.
  absl::Duration spent;
  // False if only sampled rows were compared with the reference.
  bool fully_checked = true;
};

// The submission or its opponent, while it is judged.
struct Side {
  // Null for an opponent that does not exist.
  const CompiledSide* code = nullptr;
  // Null until the side is first bound to a case.
  std::unique_ptr<Runner> runner;
  // Every turn, in order.
  std::vector<PlayedTurn> played;
  // On turns and on binding.
  absl::Duration spent;
  absl::Duration slowest_binding;

  // In the loaded case: the untimed uploads that its timed steps have overwritten, and those of
  // them that its bound list pays for.
  std::set<int> overwritten_uploads;
  std::set<int> charged_uploads;
};

// Keeps what the steps in protocol.cc share, and writes the first thing that goes wrong into the
// verdict. It owns the runners and the loaded case, so the device must stay acquired while it
// lives.
//
// A call that says kStop has set the outcome, and no turn may follow. What would stop a submission
// is a failure of ours if the trusted side did it. Not thread-safe.
class Judge {
 public:
  // Adds the cases to the verdict. All arguments must outlive the judge.
  Judge(Device& device, const CompiledEvaluation& compiled, const Control& control,
        v1::Verdict& verdict);
  Judge(const Judge&) = delete;

  Device& device() { return device_; }
  const CompiledEvaluation& compiled() const { return compiled_; }
  const Problem& problem() const { return *compiled_.problem; }
  v1::Verdict& verdict() { return verdict_; }
  v1::Feedback& feedback() { return *verdict_.mutable_feedback(); }
  void ReportProgress(const std::string& text) const { control_.progress(text); }

  Side& submission() { return submission_; }
  Side& opponent() { return opponent_; }
  // The submission, and the old side of a comparison.
  std::vector<Side*> untrusted_sides();

  size_t case_count() const { return compiled_.cases.size(); }
  bool IsTimed(size_t case_index) const;

  // Puts a case on the device in place of the last. Only these sides can then play.
  absl::StatusOr<Flow> LoadCase(size_t case_index, const std::vector<Side*>& sides);
  // Moves the side to a new runner, which knows nothing of its earlier turns.
  absl::StatusOr<Flow> ReplaceRunner(Side& side);
  // From now on, the side pays for each upload that it has overwritten in this case.
  absl::StatusOr<Flow> ChargeUploads(Side& side);

  StressDeck& stress_deck() { return stress_deck_; }
  // The stress launches that a side got wrong. None of them has stopped anything.
  const std::vector<Miss>& misses() const { return misses_; }

  // These are about the loaded case.
  LoadedCase& loaded_case() { return *loaded_; }
  const Case& shape() const { return compiled_.cases[case_index_].shape; }
  v1::CaseResult& case_result() { return *verdict_.mutable_cases(static_cast<int>(case_index_)); }

  // The steps of PlayJudgedTurn, in its order.
  absl::Status CheckNotCancelled() const;
  // The key of the side's next turn, which no other turn has.
  std::string NewKey(const Side& side) const;
  absl::Duration turn_limit() const;
  absl::Duration total_limit() const { return compiled_.total_limit; }
  // The old side's runner where that is the reference, and otherwise null.
  Runner* old_as_reference() const;
  void Record(Side& side, const Turn& turn, const TurnResult& result, absl::Duration elapsed);
  absl::StatusOr<Flow> StopAtFault(const Side& side, const TurnResult& result);
  absl::StatusOr<Flow> StopAtWrongAnswer(const Side& side, const TurnResult& result);
  absl::StatusOr<Flow> StopAtTotalLimit(const Side& side);

  // Stops for the turn that the side played last, as a wrong answer.
  absl::StatusOr<Flow> RejectLastTurn(const Side& side, const Finding& finding);
  // Stops for what a side did in the loaded case, on no single turn.
  absl::StatusOr<Flow> RejectSide(const Side& side, const wire::Fault& fault);
  // Stops for what is no side's doing.
  Flow GiveUp(const wire::Fault& fault);

  // Counts a timed case in the score.
  void AddSpeedup(const stats::Estimate& speedup) { speedups_.push_back(speedup); }
  // Sets the outcome, and any score, of a submission that nothing has stopped.
  Flow Pass();

  // The longest that a turn of any side took in any case, on average over the case. Only turns with
  // the full check count, since a hidden turn has it, and its reference can be costly.
  absl::Duration SlowestMeanTurn() const;
  // The longest that the pack's Python took on one turn.
  absl::Duration SlowestPythonTime() const;

 private:
  absl::StatusOr<Flow> Bind(Side& side);
  absl::StatusOr<Flow> Reject(const Side& side, wire::Fault fault, const Turn* turn);
  // Fills in where the side failed, and gives the same in words.
  std::string Locate(const Side& side, const Turn* turn, v1::Failure& failure) const;
  void NoteMiss(const Side& side, const Finding& finding);
  void ReportRunners(const Side& printing);

  Device& device_;
  const CompiledEvaluation& compiled_;
  const Control& control_;
  v1::Verdict& verdict_;
  std::vector<stats::Estimate> speedups_;
  StressDeck stress_deck_;
  std::vector<Miss> misses_;

  size_t case_index_ = 0;
  // Before the sides, so that a runner that is still at work dies before its tensors are freed.
  std::optional<LoadedCase> loaded_;
  Side submission_;
  Side opponent_;
};

}  // namespace kernseal
