// Verdicts, written out for people and for prompts.
#pragma once

#include <string>

#include "kernseal/v1/verdict.pb.h"

namespace kernseal {

// The outcome, then the cases or the cause of the failure, and then any feedback.
std::string VerdictText(const v1::Verdict& verdict);

// For a pull request. It leaves out the compiler's log, and what the kernels printed.
std::string VerdictMarkdown(const v1::Verdict& verdict);

// kExitPassed, kExitRejected or kExitNoJudgement.
int ExitCodeOf(v1::Outcome outcome);

}  // namespace kernseal
