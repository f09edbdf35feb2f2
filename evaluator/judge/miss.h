// When a stress launch is wrong, and when that counts. It knows no device.
#pragma once

#include <string>

#include "evaluator/device/turn.h"

namespace kernseal {

// A stress launch whose outputs broke the problem's rule.
struct Miss {
  std::string side;
  size_t case_index = 0;
  Turn turn;
  // As in Finding.
  double share = 0;

  // What the verdict says, if it convicts.
  v1::Failure failure;
  std::string message;
};

// The limits were measured on other inputs, so a stress launch must be well over them.
bool IsMiss(const Problem& problem, const Finding& finding);

// Whether an honest member's share of the limit, on the same inputs, shows that those were fair.
bool IsFarBetter(double honest_share, double missed_share);

// What was unusual about a stress launch, as sentences to end a message with.
std::string ExplainStress(const Problem& problem, const Case& shape, const Turn& turn);

}  // namespace kernseal
