// Decides whether missed stress launches convict. Nobody calibrated their inputs, so one does only
// if every member of the pack's honest set does far better on the very same inputs.
#pragma once

#include <vector>

#include "evaluator/judge/compile.h"
#include "evaluator/judge/flow.h"
#include "evaluator/judge/miss.h"
#include "evaluator/judge/shared_device.h"

namespace kernseal {

// Stops with a wrong answer at the first miss that convicts. The device must not be held: this
// takes it once for each case, and compiles the honest set in between.
absl::StatusOr<Flow> ConvictOfMisses(FrontEnd& front_end, SharedDevice& device,
                                     const CompiledEvaluation& compiled,
                                     const std::vector<Miss>& misses, const Control& control,
                                     v1::Verdict& verdict);

}  // namespace kernseal
