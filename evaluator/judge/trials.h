// Builds and tries the configurations of one tunable, within the budget of an evaluation.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "evaluator/judge/compile.h"
#include "evaluator/judge/flow.h"
#include "evaluator/judge/shared_device.h"

namespace kernseal {

// The note of a configuration that needs no trial of its own.
inline constexpr char kBuildsTheSame[] = "it builds the same as an earlier one";

// One configuration, and what came of it.
struct Candidate {
  v1::Choice choice;
  // For the cases of the trials. Empty if there was no time to build it.
  std::optional<CompiledSide> code;

  struct Result {
    // Empty if it was passed over, or left out. `note` then says why.
    std::optional<double> time_us;
    std::string note;
  };
  // One for each case.
  std::vector<Result> results;
};

// Whether a configuration with this outcome merely does not fit, as an autotuner would find.
bool MayBePassedOver(v1::Outcome outcome);

// Serves all the tunables of one evaluation, so that those of a side share its budget.
// Not thread-safe.
class Trials {
 public:
  // `base` has only the cases of the trials, and each side as it stands. All references must
  // outlive this.
  Trials(FrontEnd& front_end, SharedDevice& device, const v1::Submission& submission,
         CompiledEvaluation base, const Control& control);

  const CompiledEvaluation& base() const { return base_; }

  // Builds them side by side, and then plays each in a new runner. Every turn is checked. If a
  // candidate is at fault, this stops, and `verdict` is the whole verdict on that candidate.
  absl::StatusOr<Flow> Run(std::vector<Candidate>& candidates, v1::Verdict& verdict,
                           const Candidate*& at_fault);

 private:
  struct Spent {
    absl::Duration compiling;
    absl::Duration on_device;
  };

  Spent& SpentOnSideOf(const Candidate& candidate) {
    return candidate.choice.old() ? spent_on_old_ : spent_on_new_;
  }

  absl::Status BuildAll(std::vector<Candidate>& candidates);
  absl::StatusOr<Flow> Try(Candidate& candidate, v1::Verdict& verdict);
  absl::StatusOr<Flow> Play(const CompiledEvaluation& trial, Candidate& candidate,
                            v1::Verdict& verdict);

  FrontEnd& front_end_;
  SharedDevice& device_;
  const v1::Submission& submission_;
  CompiledEvaluation base_;
  const Control& control_;

  Spent spent_on_new_;
  Spent spent_on_old_;
  int trials_ = 0;
  // Of the present tunable, for each case.
  std::vector<double> best_us_;
};

}  // namespace kernseal
