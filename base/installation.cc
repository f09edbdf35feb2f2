#include "base/installation.h"

#include <unistd.h>

#include <cstdlib>
#include <vector>

#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"

namespace kernseal {

Installation Installation::OfThisProgram() {
  return Installation(RealPath("/proc/self/exe").parent_path().parent_path());
}

absl::StatusOr<Toolkit> FindToolkit() {
  std::vector<std::string> roots;
  for (const char* variable : {"CUDA_HOME", "CUDA_PATH"}) {
    if (const char* value = std::getenv(variable); value != nullptr && *value != '\0') roots.emplace_back(value);
  }
  roots.insert(roots.end(), {KERNSEAL_BUILD_CUDA_HOME, "/usr/local/cuda", "/usr/local/cuda-13"});
  for (const std::string& root : roots) {
    for (const fs::path& prefix : {fs::path(root), fs::path(root) / "targets/x86_64-linux"}) {
      for (const char* libraries : {"lib64", "lib"}) {
        const Toolkit toolkit{RealPath(prefix / "include"), RealPath(prefix / libraries)};
        if (Exists(toolkit.Nvrtc()) && Exists(toolkit.headers / "cuda_fp16.h")) return toolkit;
      }
    }
  }
  return Unmet("no CUDA 13 toolkit (libnvrtc.so.13 and its headers) in ", absl::StrJoin(roots, ", "),
               "; set CUDA_HOME to one");
}

fs::path FindProgram(const std::string& name) {
  const char* variable = std::getenv("PATH");
  const std::string folders = absl::StrCat(variable == nullptr ? "" : variable, ":/usr/bin:/bin");
  for (const absl::string_view folder : absl::StrSplit(folders, ':', absl::SkipEmpty())) {
    const fs::path candidate = fs::path(std::string(folder)) / name;
    if (candidate.is_absolute() && access(candidate.c_str(), X_OK) == 0) return candidate;
  }
  return {};
}

}  // namespace kernseal
