// Measures how well a pack's domain shows up shortcuts, for its author.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "evaluator/device/turn.h"

namespace kernseal {

// A kind of shortcut, and how many stress launches would have convicted it.
struct Shortcut {
  std::string name;
  int caught = 0;
};

struct Strength {
  // Empty for a problem without a domain.
  std::string case_name;
  int launches = 0;
  // Those that no member of the honest set missed. On the others, honest submissions must wait for
  // the trusted check, and few shortcuts can be convicted.
  int fair = 0;
  std::vector<Shortcut> shortcuts;
};

// Plays a turn of one honest member on the loaded case, and gives what the rule finds.
using PlayMember = std::function<absl::StatusOr<Finding>(size_t member, const Turn& turn)>;

// A shortcut is played as the first member's answer to inputs that are narrowed as it would narrow
// them. Each round has every kind of change once.
absl::StatusOr<Strength> MeasureStrength(const Problem& problem, const Case& shape, size_t members,
                                         int rounds, const PlayMember& play);

}  // namespace kernseal
