#include "cli/sources.h"

#include <algorithm>

#include "base/file.h"
#include "base/limits.h"
#include "base/text.h"
#include "evaluator/problem/submission.h"

namespace kernseal {
namespace {

absl::StatusOr<std::vector<fs::path>> SourcesUnder(const fs::path& folder) {
  constexpr const char* kExtensions[] = {".cu", ".cuh", ".h", ".hpp", ".inl", ".py"};
  std::vector<fs::path> files;
  std::error_code error;
  for (fs::recursive_directory_iterator at(folder, error), end;
       !error && at != end && files.size() < 1000; at.increment(error)) {
    if (std::ranges::count(kExtensions, at->path().extension().string()) > 0)
      files.push_back(at->path());
  }
  if (error) return Invalid("cannot read ", folder.string(), ": ", error.message());
  // Python beside CUDA is a project's tooling.
  if (std::ranges::any_of(files, [](const fs::path& file) { return file.extension() == ".cu"; }))
    std::erase_if(files, [](const fs::path& file) { return file.extension() == ".py"; });
  if (files.empty())
    return Invalid("there is no CUDA source in ", folder.string(), ", nor any Python");
  std::ranges::sort(files);
  return files;
}

}  // namespace

absl::StatusOr<std::string> ReadNamedFile(const std::string& path, size_t limit) {
  absl::StatusOr<std::string> bytes = ReadFile(path == "-" ? "/dev/stdin" : path, limit);
  return bytes.ok() ? bytes : Invalid(bytes.status().message());
}

absl::StatusOr<std::vector<PublicKey>> ReadKeys(const std::string& path) {
  ASSIGN_OR_RETURN(const std::string pem, ReadNamedFile(path, limits::kSmallFileBytes));
  absl::StatusOr<std::vector<PublicKey>> keys = PublicKey::FromPem(pem);
  return keys.ok() ? keys : WithContext(keys.status(), path);
}

absl::StatusOr<std::vector<v1::SourceFile>> ReadSources(const std::vector<std::string>& paths) {
  std::vector<fs::path> files;
  for (const std::string& path : paths) {
    std::error_code ignored;
    ASSIGN_OR_RETURN(const auto found, fs::is_directory(path, ignored)
                                           ? SourcesUnder(path)
                                           : std::vector<fs::path>{path});
    files.insert(files.end(), found.begin(), found.end());
  }
  const auto place = [](const fs::path& file) {
    return RealPath(file.has_parent_path() ? file.parent_path() : ".") /
           (file == "-" ? "stdin.cu" : file.filename());
  };
  fs::path common = files.empty() ? "" : place(files[0]).parent_path();
  for (const fs::path& file : files) {
    while (*place(file).lexically_relative(common).begin() == "..") common = common.parent_path();
  }
  std::vector<v1::SourceFile> sources;
  for (const fs::path& file : files) {
    sources.emplace_back().set_name(Printable(place(file).lexically_relative(common).string()));
    ASSIGN_OR_RETURN(*sources.back().mutable_content(),
                     ReadNamedFile(file, limits::kSubmissionBytes));
  }
  return sources;
}

absl::StatusOr<std::string> FindIncludeFolder(const std::string& folder,
                                              const v1::Submission& submission) {
  const std::string path = RealPath(folder).string() + "/";
  std::string best;
  bool is_top = false;
  for (const auto* files : {&submission.files(), &submission.old_files()}) {
    for (const v1::SourceFile& file : *files) {
      const std::string& name = file.name();
      is_top = is_top || Exists(path + name);
      for (size_t end = name.find('/'); end != std::string::npos; end = name.find('/', end + 1)) {
        if (end > best.size() && path.ends_with("/" + name.substr(0, end + 1)))
          best = name.substr(0, end);
      }
    }
  }
  if (is_top || !best.empty()) return is_top ? "" : best;
  return Invalid("the include folder ", folder,
                 " holds none of the submitted files; name it among them too");
}

}  // namespace kernseal
