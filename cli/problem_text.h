// Problems, written out for people and for prompts.
#pragma once

#include <string>

#include "kernseal/v1/problem.pb.h"

namespace kernseal {

// Markdown with all that is needed to write a submission.
std::string ProblemText(const v1::Problem& problem);

// Such as "f32 a[n], f32 b[n] -> f32 c[n]". A tensor that is read and written is on both sides.
std::string Signature(const v1::Problem& problem);

}  // namespace kernseal
