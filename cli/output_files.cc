#include "cli/output_files.h"

#include <unistd.h>

namespace kernseal {
namespace {

bool CanWriteFile(const std::string& path) {
  const fs::path real = RealPath(path);
  if (!Exists(path)) return access(real.parent_path().c_str(), W_OK) == 0;

  std::error_code ignored;
  return access(path.c_str(), W_OK) == 0 && !fs::is_directory(real, ignored);
}

// A device, such as /dev/null, loses nothing by being written twice.
bool IsSameFile(const fs::path& one, const fs::path& other) {
  if (other.empty()) return false;

  std::error_code ignored;
  if (!Exists(one)) return RealPath(one) == RealPath(other);
  return fs::is_regular_file(one, ignored) && fs::equivalent(one, other, ignored);
}

}  // namespace

absl::Status CheckOutputFiles(const std::vector<OutputFile>& outputs,
                              const std::vector<fs::path>& inputs) {
  for (const OutputFile& output : outputs) {
    if (output.path.empty()) continue;

    for (const fs::path& input : inputs) {
      if (IsSameFile(output.path, input)) {
        return Invalid(output.what, " would overwrite ", input.string());
      }
    }
    for (const OutputFile& other : outputs) {
      if (&other != &output && IsSameFile(output.path, other.path)) {
        return Invalid(output.what, " and ", other.what, " would both go to ", output.path);
      }
    }

    if (!CanWriteFile(output.path))
      return Invalid("cannot write ", output.what, " to ", output.path);
  }
  return absl::OkStatus();
}

}  // namespace kernseal
