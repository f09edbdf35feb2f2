// Reads a pack's problem.toml and hidden.toml. Callers outside this folder want ParseProblem.
//
// A failure is INVALID_ARGUMENT, with the file, the line and the first cause. It leaves `problem`
// partly filled in.
#pragma once

#include <string>

#include "evaluator/problem/problem.h"

namespace kernseal {

// Fills in a problem that has only its name so far.
absl::Status ReadProblemToml(const std::string& text, Problem& problem);

// Adds the hidden cases to a problem whose problem.toml has been read. Returns the salt.
absl::StatusOr<std::string> ReadHiddenToml(const std::string& text, Problem& problem);

}  // namespace kernseal
