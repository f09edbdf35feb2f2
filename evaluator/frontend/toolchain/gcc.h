// Finds the host's g++.
#pragma once

#include <string>
#include <vector>

#include "base/file.h"

namespace kernseal {

// The parts of g++. Its driver would start them as processes, which no confined child can, so the
// worker runs each itself.
struct Gcc {
  // FAILED_PRECONDITION if g++ or binutils is not installed.
  static absl::StatusOr<Gcc> Find();

  fs::path driver;
  // With the options that the driver always gives it.
  std::vector<std::string> compiler;
  std::string assembler;
  std::string linker;
  // The folders of the system's headers.
  std::vector<std::string> headers;
};

}  // namespace kernseal
