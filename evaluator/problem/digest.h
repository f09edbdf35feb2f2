// Digests of a problem. Titles, statements, starters, solutions, cheats, comments and layout do not
// enter them.
#pragma once

#include <string>

#include "evaluator/problem/problem.h"

namespace kernseal {

std::string DefinitionDigest(const Problem& problem);
// Needs problem.definition. The salt keeps the hidden cases from being found by trial.
std::string ScoreDigest(const Problem& problem, const std::string& salt);

// Whether the file is code that the judge or the baseline runs.
bool IsTrustedSource(const std::string& path);

}  // namespace kernseal
