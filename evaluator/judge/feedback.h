// What a submitter learns of their own binary.
#pragma once

#include <string>
#include <vector>

#include "evaluator/frontend/front_end.h"

namespace kernseal {

// The compiler's warnings, and each launched kernel's registers, spills, shared memory and
// occupancy.
void ReportBuild(const Build& build, const wire::Target& target, bool with_ptx,
                 v1::Feedback& feedback);

// `step_us` is from a runner, for the steps of one of the build's lists.
void ReportSteps(const Build& build, size_t list, const std::string& case_name,
                 const std::vector<double>& step_us, v1::Feedback& feedback);

}  // namespace kernseal
