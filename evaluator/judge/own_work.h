// Who did the work, where a submission has library steps: its kernels, or PyTorch.
#pragma once

#include "evaluator/judge/judge.h"

namespace kernseal {

// For the case that the submission has just passed, which must still be loaded. Plays its list
// without its timed kernels, and stops with FORBIDDEN if the outputs are right all the same. Of a
// timed case, it also times the library steps alone.
//
// It does nothing for a list without library steps, or for a case that does not count.
absl::StatusOr<Flow> CheckOwnWork(Judge& judge, size_t case_index);

// After all cases. Gives a timed submission its `own_share`, and stops with FORBIDDEN if that is
// less than the problem asks.
Flow CheckOwnShare(Judge& judge);

}  // namespace kernseal
