// Chooses among the configurations of autotuned kernels and sweeps. docs/tuning.md has the method.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "evaluator/judge/compile.h"
#include "evaluator/judge/flow.h"
#include "evaluator/judge/shared_device.h"

namespace kernseal {

// The choices that were best in some of the scored cases.
struct Winner {
  std::vector<v1::Choice> choices;
  // The names of the scored cases in which they were not.
  std::set<std::string> lost_cases;
  // For people, such as "BLOCK=256". Empty if nothing was chosen.
  std::string description;
};

struct TuningResult {
  // At least one. If tuning stopped, the one is what was at fault.
  std::vector<Winner> winners;
  std::vector<v1::Tuning> tunings;
};

// Tunes each tunable of each untrusted side in turn, but for those that the submission has chosen
// for itself. Where there is none, the one winner has no choices. If a configuration is at fault,
// this stops with the verdict on it.
absl::StatusOr<Flow> ChooseWinners(FrontEnd& front_end, SharedDevice& device,
                                   const v1::Submission& submission,
                                   const CompiledEvaluation& compiled, const Control& control,
                                   TuningResult& result, v1::Verdict& verdict);

// Has a verdict that did not pass say which configuration was running.
void NameConfiguration(const Winner& winner, v1::Verdict& verdict);

}  // namespace kernseal
