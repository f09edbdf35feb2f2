// The configuration file. Its keys are the long options of the commands that take it.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "base/status.h"

namespace kernseal {

// By the option's name without its dashes in front: its values, as they would stand on a command
// line.
using ConfiguredValues = std::map<std::string, std::vector<std::string>>;

// A key may have '_' for '-'. A relative path in the file is relative to the file. It does not
// check that the keys are options.
absl::StatusOr<ConfiguredValues> ReadConfiguration(const std::string& path);

}  // namespace kernseal
