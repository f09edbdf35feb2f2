// What a submitter learns of their own binary.
#pragma once

#include <string>
#include <vector>

#include "evaluator/frontend/front_end.h"
#include "evaluator/judge/compile.h"
#include "evaluator/problem/rule.h"

namespace kernseal {

// The compiler's warnings, and each launched kernel's registers, spills, shared memory and
// occupancy. A kernel that is launched more than once is described by its last launch. Of the old
// side of a comparison, only the kernels. Adds nothing for a build without a module.
void ReportBuilds(const CompiledEvaluation& compiled, const wire::Target& target, bool with_ptx,
                  v1::Feedback& feedback);

// Adds the machine code of each untrusted side, or else a note that says why there is none.
void ReportSass(FrontEnd& front_end, const CompiledEvaluation& compiled, v1::Feedback& feedback);

// Notes what the speed-up of a comparison does not show: that the sides have the same binary, or
// that a case is slower though their mean is not.
void NoteOnComparison(v1::Verdict& verdict);

// Adds the time and the share of each step of the build's list of that index. `step_us` is from a
// runner, so it is ignored unless it has one time for each step, and a positive sum.
void ReportSteps(const Build& build, size_t list, const std::string& case_name,
                 const std::vector<double>& step_us,
                 google::protobuf::RepeatedPtrField<v1::StepTime>& times);

// Words to add to a wrong answer's message, if TF32 alone would explain the errors. Otherwise
// empty.
std::string HintAtTf32(const Problem& problem, const wire::Module& module,
                       const std::vector<Errors>& errors);

}  // namespace kernseal
