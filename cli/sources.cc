#include "cli/sources.h"

#include <algorithm>

#include "base/file.h"
#include "base/limits.h"
#include "base/text.h"
#include "evaluator/problem/submission.h"

namespace kernseal {
namespace {

constexpr const char* kSourceExtensions[] = {".cu", ".cuh", ".h", ".hpp", ".inl", ".py"};

// Only an answer that builds them takes these from a folder.
bool IsHostFile(const fs::path& file) { return file.extension() == ".cpp"; }

bool IsSourceFile(const fs::path& file) {
  return std::ranges::count(kSourceExtensions, file.extension().string()) > 0;
}

bool IsCudaFile(const fs::path& file) { return file.extension() == ".cu"; }

bool IsPythonFile(const fs::path& file) { return file.extension() == ".py"; }

bool IsAnswerThatBuilds(const fs::path& file) {
  return IsPythonFile(file) &&
         BuildsCudaFiles(ReadFile(file, limits::kSubmissionBytes).value_or(""));
}

absl::StatusOr<std::vector<fs::path>> SourcesUnder(const fs::path& folder) {
  std::vector<fs::path> files;
  std::error_code error;
  fs::recursive_directory_iterator entry(folder, error);
  const fs::recursive_directory_iterator end{};
  while (!error && entry != end && files.size() < limits::kMostFilesFromFolder) {
    if (IsSourceFile(entry->path()) || IsHostFile(entry->path())) files.push_back(entry->path());
    entry.increment(error);
  }
  if (error) return Invalid("cannot read ", folder.string(), ": ", error.message());

  if (std::ranges::none_of(files, IsAnswerThatBuilds)) {
    std::erase_if(files, IsHostFile);
    if (std::ranges::any_of(files, IsCudaFile)) std::erase_if(files, IsPythonFile);
  }
  if (files.empty()) {
    return Invalid("there is no CUDA source in ", folder.string(), ", nor any Python");
  }

  std::ranges::sort(files);
  return files;
}

// The paths, with each folder replaced by the sources under it.
absl::StatusOr<std::vector<fs::path>> ExpandFolders(const std::vector<std::string>& paths) {
  std::vector<fs::path> files;
  for (const std::string& path : paths) {
    std::error_code ignored;
    if (fs::is_directory(path, ignored)) {
      ASSIGN_OR_RETURN(const std::vector<fs::path> found, SourcesUnder(path));
      files.insert(files.end(), found.begin(), found.end());
    } else {
      files.emplace_back(path);
    }
  }
  return files;
}

// Only the links in its folder are resolved, so that a file keeps the name by which it was given.
fs::path LocationOf(const fs::path& file) {
  const fs::path folder = file.has_parent_path() ? file.parent_path() : ".";
  const fs::path name = file == "-" ? "stdin.cu" : file.filename();
  return RealPath(folder) / name;
}

bool LiesOutside(const fs::path& location, const fs::path& folder) {
  const fs::path relative = location.lexically_relative(folder);
  return *relative.begin() == "..";
}

// The deepest folder that holds all the files.
fs::path CommonFolder(const std::vector<fs::path>& files) {
  if (files.empty()) return {};

  fs::path common = LocationOf(files[0]).parent_path();
  for (const fs::path& file : files) {
    const fs::path location = LocationOf(file);
    while (LiesOutside(location, common)) common = common.parent_path();
  }
  return common;
}

// The longest of the folders in a file's name with which `path` ends, or "". For the name "a/b/c.h"
// and the path "/x/a/b/", that is "a/b".
std::string MatchingFolder(const std::string& name, const std::string& path) {
  std::string longest;
  size_t slash = name.find('/');
  while (slash != std::string::npos) {
    const std::string folder = name.substr(0, slash);
    if (path.ends_with("/" + folder + "/")) longest = folder;
    slash = name.find('/', slash + 1);
  }
  return longest;
}

}  // namespace

absl::StatusOr<std::string> ReadNamedFile(const std::string& path, size_t limit) {
  absl::StatusOr<std::string> bytes = ReadFile(path == "-" ? "/dev/stdin" : path, limit);
  if (!bytes.ok()) return Invalid(bytes.status().message());
  return bytes;
}

absl::StatusOr<std::vector<PublicKey>> ReadKeys(const std::string& path) {
  ASSIGN_OR_RETURN(const std::string pem, ReadNamedFile(path, limits::kSmallFileBytes));

  absl::StatusOr<std::vector<PublicKey>> keys = PublicKey::FromPem(pem);
  if (!keys.ok()) return WithContext(keys.status(), path);
  return keys;
}

absl::StatusOr<std::vector<v1::SourceFile>> ReadSources(const std::vector<std::string>& paths) {
  ASSIGN_OR_RETURN(const std::vector<fs::path> files, ExpandFolders(paths));
  const fs::path common = CommonFolder(files);

  std::vector<v1::SourceFile> sources;
  for (const fs::path& file : files) {
    const fs::path name = LocationOf(file).lexically_relative(common);
    v1::SourceFile& source = sources.emplace_back();
    source.set_name(Printable(name.string()));
    ASSIGN_OR_RETURN(*source.mutable_content(), ReadNamedFile(file, limits::kSubmissionBytes));
  }
  return sources;
}

absl::StatusOr<std::string> FindIncludeFolder(const std::string& folder,
                                              const v1::Submission& submission) {
  const std::string path = RealPath(folder).string() + "/";

  std::string longest;
  for (const auto* files : {&submission.files(), &submission.old_files()}) {
    for (const v1::SourceFile& file : *files) {
      const bool is_top_folder = Exists(path + file.name());
      if (is_top_folder) return std::string();

      const std::string match = MatchingFolder(file.name(), path);
      if (match.size() > longest.size()) longest = match;
    }
  }

  if (longest.empty()) {
    return Invalid("the include folder ", folder,
                   " holds none of the submitted files; name it among them too");
  }
  return longest;
}

}  // namespace kernseal
