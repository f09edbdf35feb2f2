// What a submitter is shown of the CUDA launcher that a problem calls.
#pragma once

#include <string>

#include "evaluator/problem/problem.h"

namespace kernseal {

// Of `solution`, and of `prepare` where the problem has weights.
std::string LauncherDeclarations(const Problem& problem);

// A whole file to fill in. It compiles and launches a kernel, which does nothing yet.
std::string LauncherSkeleton(const Problem& problem);

}  // namespace kernseal
