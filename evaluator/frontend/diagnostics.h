// Turns what is wrong with a submission into a message that says what to write.
#pragma once

#include <string>
#include <vector>

#include "evaluator/frontend/plan.h"
#include "kernseal/wire/child.pb.h"

namespace kernseal {

// For files among which there is no plan.
wire::Fault ExplainMissingPlan(const wire::FrontEndRequest& request);

// For a failed compilation. The lines of `kernels` are lines of `main`.
wire::Fault ExplainLog(const wire::FrontEndRequest& request, const wire::Source& main, const std::string& log,
                       const std::vector<KernelUse>& kernels);

// For a failure of one of nvcc's commands. `unit` is the file of ours that includes the submission's.
wire::Fault ExplainNvccLog(const std::vector<wire::Source>& files, const std::string& unit, const std::string& log);

// Completes a recorder's fault, whose log names the call that it refused, from what the launcher printed.
wire::Fault ExplainRecording(const std::vector<wire::Source>& files, wire::Fault fault, const std::string& output);

}  // namespace kernseal
