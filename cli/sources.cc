#include "cli/sources.h"

#include <algorithm>

#include "base/file.h"
#include "base/text.h"
#include "evaluator/problem/submission.h"

namespace kernseal {
namespace {

absl::StatusOr<std::vector<fs::path>> SourcesUnder(const fs::path& folder) {
  constexpr const char* kExtensions[] = {".cu", ".cuh", ".h", ".hpp", ".inl"};
  std::vector<fs::path> files;
  std::error_code error;
  for (fs::recursive_directory_iterator at(folder, error), end; !error && at != end && files.size() < 1000;
       at.increment(error)) {
    if (std::ranges::count(kExtensions, at->path().extension().string()) > 0) files.push_back(at->path());
  }
  if (error) return Invalid("cannot read ", folder.string(), ": ", error.message());
  if (files.empty()) return Invalid("there is no CUDA source in ", folder.string());
  std::ranges::sort(files);
  return files;
}

}  // namespace

absl::StatusOr<std::string> ReadNamedFile(const std::string& path, size_t limit) {
  absl::StatusOr<std::string> bytes = ReadFile(path == "-" ? "/dev/stdin" : path, limit);
  return bytes.ok() ? bytes : Invalid(bytes.status().message());
}

absl::StatusOr<std::vector<v1::SourceFile>> ReadSources(const std::vector<std::string>& paths) {
  std::vector<fs::path> files;
  for (const std::string& path : paths) {
    std::error_code ignored;
    ASSIGN_OR_RETURN(const auto found,
                     fs::is_directory(path, ignored) ? SourcesUnder(path) : std::vector<fs::path>{path});
    files.insert(files.end(), found.begin(), found.end());
  }
  const auto place = [](const fs::path& file) {
    return RealPath(file.has_parent_path() ? file.parent_path() : ".") / (file == "-" ? "stdin.cu" : file.filename());
  };
  fs::path common = files.empty() ? "" : place(files[0]).parent_path();
  for (const fs::path& file : files) {
    while (*place(file).lexically_relative(common).begin() == "..") common = common.parent_path();
  }
  std::vector<v1::SourceFile> sources;
  for (const fs::path& file : files) {
    sources.emplace_back().set_name(Printable(place(file).lexically_relative(common).string()));
    ASSIGN_OR_RETURN(*sources.back().mutable_content(), ReadNamedFile(file, kMaxSubmissionBytes));
  }
  return sources;
}

}  // namespace kernseal
