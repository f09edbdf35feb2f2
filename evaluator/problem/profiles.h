// Reads the profiles of a problem, which say how its inputs are drawn.
#pragma once

#include <vector>

#include "evaluator/problem/problem.h"
#include "evaluator/problem/toml_reader.h"

namespace kernseal {

// Reads the [profiles] table of problem.toml. The profiles come in the order of their names.
// Complaints go to the reader.
std::vector<Profile> ReadProfiles(TomlReader profiles, const std::vector<Tensor>& tensors);

}  // namespace kernseal
