// The operator's hidden cases. Nothing but pass or fail may come out of them: no message, no
// output, no kind of failure, and no difference in time.
#pragma once

#include <vector>

#include "evaluator/judge/compile.h"
#include "evaluator/judge/shared_device.h"

namespace kernseal {

// What the public cases showed of a submission. The time for the hidden ones follows from this and
// from the problem, and from nothing that the hidden ones do.
struct PublicCosts {
  // Of the untrusted side that took longer.
  absl::Duration compiling;
  // The longest that binding a list with library steps took.
  absl::Duration binding;
  // As the Judge's functions of these names give them.
  absl::Duration slowest_mean_turn;
  absl::Duration slowest_python_time;
  absl::Duration total_limit = absl::InfiniteDuration();
  int untrusted_sides = 1;
};

// The operator's time, and more for a submission that is slow to compile or to run.
struct HiddenBudget {
  absl::Duration compiling;
  // For each side.
  absl::Duration turns;
  // How long the device is held, whatever happens.
  absl::Duration on_device;
};

HiddenBudget BudgetFor(const Problem& problem, size_t cases, const PublicCosts& costs);

// All that may be known of the hidden cases.
struct HiddenResult {
  bool passed = false;
  // The side that failed, if one did.
  std::string side;
};

// Compiles and judges the submission for these cases, and takes the budget's whole time to do it.
// A failure does not say its cause, which could hold a shape.
absl::StatusOr<HiddenResult> JudgeInSecret(FrontEnd& front_end, SharedDevice& device,
                                           const Problem& problem, const v1::Submission& submission,
                                           const std::vector<Case>& cases,
                                           const HiddenBudget& budget, const Control& control);

}  // namespace kernseal
