// Turns what is wrong with a submission into a message that says what to write.
#pragma once

#include <string>
#include <vector>

#include "evaluator/frontend/plan/plan.h"
#include "kernseal/wire/child.pb.h"

namespace kernseal {

// For files among which there is no plan. The message has an example plan, made of their kernel and
// the problem's names. The request must have a file.
wire::Fault ExplainMissingPlan(const wire::FrontEndRequest& request);

// For a failed compilation, from NVRTC's log. It is INVALID_PLAN if the source compiles but lacks a
// kernel as the plan names it, and otherwise COMPILE_ERROR. The lines of `kernels` are lines of
// `main`.
wire::Fault ExplainLog(const wire::FrontEndRequest& request, const wire::Source& main,
                       const std::string& log, const std::vector<KernelUse>& kernels);

}  // namespace kernseal
