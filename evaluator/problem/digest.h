// Digests of a problem. Titles, statements, starters, solutions, cheats, comments and layout do not
// enter them.
//
// Admissions and receipts hold these digests, so an unchanged pack must keep its own.
#pragma once

#include <string>

#include "evaluator/problem/problem.h"

namespace kernseal {

// Covers all that an admission depends on: problem.toml, the trusted sources, and from format 2 on
// the honest samples.
std::string DefinitionDigest(const Problem& problem);

// Covers the definition, the tolerances and the hidden cases. Needs problem.definition. The salt
// keeps the hidden cases from being found by trial.
std::string ScoreDigest(const Problem& problem, const std::string& salt);

// Whether a pack's file is code that the judge or the baseline runs.
bool IsTrustedSource(const std::string& path);

}  // namespace kernseal
