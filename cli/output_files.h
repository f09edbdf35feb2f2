// Finds out, before any work is done, that a file to be written would be lost or do harm.
#pragma once

#include <string>
#include <vector>

#include "base/file.h"
#include "base/status.h"

namespace kernseal {

struct OutputFile {
  // For messages, such as "the receipt".
  std::string what;
  // Empty if it was not asked for.
  std::string path;
};

// INVALID_ARGUMENT if one cannot be written, or is the same file as another or as one of `inputs`,
// under whatever name.
absl::Status CheckOutputFiles(const std::vector<OutputFile>& outputs,
                              const std::vector<fs::path>& inputs);

}  // namespace kernseal
