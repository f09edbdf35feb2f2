#pragma once

#include <vector>

#include "evaluator/problem/problem.h"
#include "evaluator/problem/toml_reader.h"

namespace kernseal {

// Reads the [profiles] table of problem.toml. The profiles come in the order of their names.
std::vector<Profile> ReadProfiles(TomlReader profiles, const std::vector<Tensor>& tensors);

}  // namespace kernseal
