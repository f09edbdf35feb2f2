// What the two clocks saw of one side against another, over some SCORED runs.
#pragma once

#include <vector>

#include "kernseal/v1/verdict.pb.h"

namespace kernseal {

// Each is a geometric mean over the runs, their cards and their cases.
struct Readings {
  // As it was scored.
  v1::Interval speedup;
  // By the witness clock alone, which no kernel can reach. A kernel can still shorten the hand-over
  // around it. So the low end has the submission slower by each case's bound, and the high end has
  // the other side slower by as much. Where both sides have bare turns, it is by those.
  v1::Interval witnessed;
};

// There must be at least one run.
Readings ReadingsOf(const std::vector<const v1::Verdict*>& runs);

// Each card's own result. A verdict of one card lists none, and is that result itself.
std::vector<const v1::Verdict*> CardsOf(const v1::Verdict& verdict);

}  // namespace kernseal
