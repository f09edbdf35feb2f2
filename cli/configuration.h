// The configuration file. Its keys are the long options of the commands that take it.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "base/status.h"

namespace kernseal {

// Each key's values, as they would stand on a command line. A relative path in it is relative to
// the file.
absl::StatusOr<std::map<std::string, std::vector<std::string>>> ReadConfiguration(
    const std::string& path);

}  // namespace kernseal
