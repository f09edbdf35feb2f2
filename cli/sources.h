#pragma once

#include <string>
#include <vector>

#include "kernseal/v1/service.pb.h"
#include "server/attest/keys.h"

namespace kernseal {

// Names each file by its path from the deepest folder that holds them all, so that no name says
// where that folder lies. A folder stands for the CUDA sources and headers under it, and "-" for
// standard input.
absl::StatusOr<std::vector<v1::SourceFile>> ReadSources(const std::vector<std::string>& paths);

// Any failure is INVALID_ARGUMENT, since the user named the file.
absl::StatusOr<std::string> ReadNamedFile(const std::string& path, size_t limit);

// The submission's name for a folder that is given by that name or by its path. Empty for its top
// folder.
absl::StatusOr<std::string> FindIncludeFolder(const std::string& folder,
                                              const v1::Submission& submission);

// The public keys in a file.
absl::StatusOr<std::vector<PublicKey>> ReadKeys(const std::string& path);

}  // namespace kernseal
