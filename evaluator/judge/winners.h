// One verdict for a submission whose scored cases had different winners.
#pragma once

#include <vector>

#include "evaluator/problem/problem.h"
#include "kernseal/v1/verdict.pb.h"

namespace kernseal {

// Each of the verdicts is SCORED, for one winner in its own scored cases and in all unscored ones.
// The last has the phases of them all.
v1::Verdict CombineWinners(const Problem& problem, const std::vector<v1::Verdict>& verdicts);

}  // namespace kernseal
