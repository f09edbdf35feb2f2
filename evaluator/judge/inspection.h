// The profiler and the sanitizer, which run once a verdict is settled. They get only public cases,
// and inputs that no scored turn had, so they can neither change a score nor show a hidden case.
#pragma once

#include "evaluator/inspector/inspector.h"
#include "evaluator/judge/evaluation.h"

namespace kernseal {

// Does what the submission asks for, if anything. Whatever goes wrong becomes a note.
v1::Feedback Inspect(FrontEnd& front_end, SharedDevice& device,
                     const absl::StatusOr<Inspector>& inspector, const EvaluationRequest& request,
                     const v1::Verdict& verdict);

// Adds that to the verdict's feedback. A MEMORY_FAULT gets the line of the first stray access.
void AddInspection(const v1::Feedback& inspection, v1::Verdict& verdict);

}  // namespace kernseal
