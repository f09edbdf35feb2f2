// Finds the headers that sources include from the folders that -I names.
#pragma once

#include <string>
#include <vector>

#include "base/file.h"

namespace kernseal {

struct IncludedHeaders {
  // None of them is among the sources.
  std::vector<fs::path> files;
  // For each, the folder from which its name in the #include leads to it.
  std::vector<fs::path> folders;
};

// Follows every #include, whatever #if surrounds it. A source cannot make it take a file that is
// not code, or that lies outside `folders`, by a link or otherwise.
IncludedHeaders FindIncludedHeaders(const std::vector<fs::path>& sources,
                                    const std::vector<std::string>& folders);

// Whether it does once all links are resolved.
bool LiesIn(const fs::path& path, const fs::path& folder);

}  // namespace kernseal
