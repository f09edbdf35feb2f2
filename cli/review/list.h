// Reads kernseal-review.toml. docs/review.md has its keys.
#pragma once

#include <string>
#include <vector>

#include "cli/commands.h"

namespace kernseal {

struct ListedKernel {
  std::string name;
  // The command's, with the entry's own. Paths are as the list gives them, and there is no old
  // side.
  EvalOptions options;
  // The whole entry, in one spelling, to tell whether it has changed.
  std::string entry;
};

// `shown` is the file's name in messages.
absl::StatusOr<std::vector<ListedKernel>> ReadKernelList(const std::string& text,
                                                         const std::string& shown,
                                                         const EvalOptions& common);

}  // namespace kernseal
