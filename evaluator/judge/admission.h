// Measures a pack's tolerances, and proves that they tell honest answers from wrong ones.
#pragma once

#include <vector>

#include "evaluator/device/device.h"
#include "evaluator/frontend/front_end.h"
#include "evaluator/judge/calibration.h"
#include "evaluator/judge/control.h"
#include "evaluator/judge/strength.h"

namespace kernseal {

// What goes into admission.json, and the figures behind it.
struct AdmissionReport {
  Admission admission;
  std::vector<Margin> margins;
  Strength strength;
};

// Plays the pack's honest set and its wrong set. A pack's faults are the admission's objections,
// and a Status is ours. The device must be acquired.
absl::StatusOr<AdmissionReport> AdmitProblem(FrontEnd& front_end, Device& device,
                                             const Problem& problem, const Control& control);

}  // namespace kernseal
