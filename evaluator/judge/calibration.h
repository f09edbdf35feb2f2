// The arithmetic of admission: from observed errors to tolerances and margins. It knows no device.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "evaluator/problem/rule.h"

namespace kernseal {

// The errors of one launch of one member of the honest or the wrong set.
struct Observation {
  // It must outlive the observation.
  const Case* shape = nullptr;
  // Whether this is one of the cases on which the wrong set must fail.
  bool proving = false;
  size_t profile = 0;
  std::string member;
  // What it means if this member passes. Empty for one of the honest set.
  std::string objection;
  // Set if the member is one of the problem's variants. It must outlive the observation.
  const Variant* variant = nullptr;
  std::vector<Errors> errors;

  bool honest() const { return objection.empty(); }
};

// How one member did on one case and profile.
struct Margin {
  // The cases that prove nothing share the name "*".
  std::string case_name;
  std::string profile;
  std::string member;
  bool honest = false;
  // Its worst error as a share of what is allowed.
  double share = 0;
};

// A reason not to admit a pack, and where it showed.
struct Objection {
  std::string reason;
  std::string place;
};

// Such as " in case small (n=7), profile shifted".
std::string PlaceOf(const Problem& problem, const Observation& seen);

// The limits of the calibrated rule, by ToleranceKey: a multiple of the honest set's worst errors.
std::map<std::string, Tolerance> Calibrate(const Problem& problem,
                                           const std::vector<Observation>& observations);

// For a problem with a domain: moves its tolerances to the middle of the gap between the honest
// set's errors and the wrong set's. `margins` are under the tolerances that it has.
void CentreInTheGap(const std::vector<Margin>& margins, Problem& problem);

// Holds each observation against the problem's rule and tolerances. Adds an objection for an honest
// launch that fails, and for a wrong member that passes on every launch of a case and profile.
// A wrong variant is an objection only if it passes everywhere.
absl::StatusOr<std::vector<Margin>> FindMargins(const Problem& problem,
                                                const std::vector<Observation>& observations,
                                                std::vector<Objection>& objections);

}  // namespace kernseal
