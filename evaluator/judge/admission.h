// Measures a pack's tolerances, and proves that they tell honest answers from wrong ones.
#pragma once

#include <string>
#include <vector>

#include "evaluator/judge/trial.h"

namespace kernseal {

// One member of the honest or the wrong set, on one case and profile.
struct Margin {
  std::string case_name;
  std::string profile;
  std::string member;
  bool honest = false;
  // Its worst error as a share of what is allowed.
  double share = 0;
};

struct AdmissionReport {
  Admission admission;
  // The honest set's unscored cases are under the name "*".
  std::vector<Margin> margins;
};

// A pack's faults are the admission's objections. The device must be acquired.
absl::StatusOr<AdmissionReport> AdmitProblem(FrontEnd& front_end, Device& device,
                                             const Problem& problem, const Control& control);

}  // namespace kernseal
