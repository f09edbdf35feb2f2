// Reads the files that a command line names: sources, receipts and keys.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "kernseal/v1/service.pb.h"
#include "server/attest/keys.h"

namespace kernseal {

// Names each file by its path from the deepest folder that holds them all, so that no name says
// where that folder lies. A folder stands for the sources and headers under it, without its
// Python files if it has a .cu file. "-" stands for standard input, under the name stdin.cu. The
// headers that they include from `include_folders` come along.
absl::StatusOr<std::vector<v1::SourceFile>> ReadSources(
    const std::vector<std::string>& paths, const std::vector<std::string>& include_folders = {});

// "-" stands for standard input. Any failure is INVALID_ARGUMENT, since the user named the file.
absl::StatusOr<std::string> ReadNamedFile(const std::string& path, size_t limit);

// The names that the two sides have for a folder, which is given by such a name or by its path. A
// top folder needs none. INVALID_ARGUMENT if it is neither a name nor a path.
absl::StatusOr<std::set<std::string>> NameIncludeFolder(const std::string& folder,
                                                        const v1::Submission& submission);

// The public keys in a PEM file.
absl::StatusOr<std::vector<PublicKey>> ReadKeys(const std::string& path);

}  // namespace kernseal
