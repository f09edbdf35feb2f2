// Which files of a folder are a submission. The Python client's _folder.py chooses the same.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/file.h"
#include "base/status.h"

namespace kernseal {

// All sources are those of the submission, and the project's tooling beside it.
enum class Wanted : uint8_t { kSubmission, kAllSources };

// The paths, with each folder replaced by the sources under it, in order of name. Hidden files and
// build output are left out. INVALID_ARGUMENT for a folder that has no source.
absl::StatusOr<std::vector<fs::path>> ExpandFolders(const std::vector<std::string>& paths,
                                                    Wanted wanted = Wanted::kSubmission);

// In lower case, with its dot.
std::string ExtensionOf(const fs::path& file);

}  // namespace kernseal
