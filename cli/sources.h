// Reads the files that a command line names: sources, receipts and keys.
#pragma once

#include <string>
#include <vector>

#include "kernseal/v1/service.pb.h"
#include "server/attest/keys.h"

namespace kernseal {

// Names each file by its path from the deepest folder that holds them all, so that no name says
// where that folder lies. A folder stands for the sources and headers under it, without its
// Python files if it has a .cu file. "-" stands for standard input, under the name stdin.cu.
absl::StatusOr<std::vector<v1::SourceFile>> ReadSources(const std::vector<std::string>& paths);

// "-" stands for standard input. Any failure is INVALID_ARGUMENT, since the user named the file.
absl::StatusOr<std::string> ReadNamedFile(const std::string& path, size_t limit);

// The submission's name for a folder that is given by that name or by its path. Empty for its top
// folder. INVALID_ARGUMENT if it holds none of the files.
absl::StatusOr<std::string> FindIncludeFolder(const std::string& folder,
                                              const v1::Submission& submission);

// The public keys in a PEM file.
absl::StatusOr<std::vector<PublicKey>> ReadKeys(const std::string& path);

}  // namespace kernseal
