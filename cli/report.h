// Verdicts and problems, written out for people and for prompts.
#pragma once

#include <string>

#include "kernseal/v1/problem.pb.h"
#include "kernseal/v1/verdict.pb.h"

namespace kernseal {

std::string VerdictText(const v1::Verdict& verdict);
// For a pull request.
std::string VerdictMarkdown(const v1::Verdict& verdict);
int ExitCodeOf(v1::Outcome outcome);

// Markdown with all that is needed to write a submission.
std::string ProblemText(const v1::Problem& problem);
// Such as "f32 a[n], f32 b[n] -> f32 c[n]".
std::string Signature(const v1::Problem& problem);

}  // namespace kernseal
