// The operators of PyTorch that library steps may call, and which of them a problem allows.
// operators.txt has the list.
#pragma once

#include <string>
#include <vector>

#include "base/status.h"
#include "kernseal/v1/problem.pb.h"

namespace kernseal {

// The name under which an operator is listed and reported: "relu" for "relu_".
std::string ListedName(const std::string& name);

// Whether a library step may call it on such a problem. Moving data is always allowed.
bool AllowsOperator(const v1::Problem::Libraries& libraries, const std::string& name);

// Sorted, and without repeats. INVALID_ARGUMENT, with a suggestion, for one that is not listed.
absl::StatusOr<std::vector<std::string>> CheckOperatorNames(std::vector<std::string> names);

// Reads "allowed", "forbidden", or operators with commas between them.
absl::StatusOr<v1::Problem::Libraries> ParseLibraries(const std::string& text);

// In a sentence or two, for submitters.
std::string DescribeLibraries(const v1::Problem::Libraries& libraries);

}  // namespace kernseal
