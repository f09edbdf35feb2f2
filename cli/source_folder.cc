#include "cli/source_folder.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "base/limits.h"
#include "base/text_file.h"
#include "evaluator/problem/source_text.h"
#include "evaluator/problem/submission.h"

namespace kernseal {
namespace {

constexpr const char* kSourceExtensions[] = {".cu", ".cuh", ".h", ".hpp", ".inl", ".py"};
constexpr const char* kHostExtensions[] = {".cpp", ".cc", ".cxx"};

// A tool made a folder that has one of the first names, or holds a file of one of the second.
constexpr const char* kMadeFolders[] = {"build", "CMakeFiles", "__MACOSX", "__pycache__"};
constexpr const char* kSignsOfMadeFolders[] = {"CMakeCache.txt", "pyvenv.cfg"};

bool IsHostFile(const fs::path& file) {
  return std::ranges::count(kHostExtensions, ExtensionOf(file)) > 0;
}

bool IsSourceFile(const fs::path& file) {
  return IsHostFile(file) || std::ranges::count(kSourceExtensions, ExtensionOf(file)) > 0;
}

bool IsCudaFile(const fs::path& file) { return ExtensionOf(file) == ".cu"; }

bool IsPythonFile(const fs::path& file) { return ExtensionOf(file) == ".py"; }

std::string TextOf(const fs::path& file) {
  return NormalizeText(ReadFile(file, limits::kSubmissionBytes).value_or(""));
}

bool IsAnswerThatBuilds(const fs::path& file) {
  return IsPythonFile(file) && BuildsCudaFiles(TextOf(file));
}

// A program that tries the solution out is no part of it.
bool IsHostProgram(const fs::path& file) {
  return IsHostFile(file) && NamesFunction(TextOf(file), "main");
}

bool IsHostSolution(const fs::path& file) {
  return IsHostFile(file) && NamesFunction(TextOf(file), "solution");
}

bool IsPassedOver(const fs::directory_entry& entry) {
  const std::string name = entry.path().filename();
  if (name.starts_with(".")) return true;

  std::error_code ignored;
  const auto holds = [&](const char* sign) { return Exists(entry.path() / sign); };
  return entry.is_directory(ignored) && (std::ranges::count(kMadeFolders, name) > 0 ||
                                         std::ranges::any_of(kSignsOfMadeFolders, holds));
}

absl::StatusOr<std::vector<fs::path>> AllSourcesUnder(const fs::path& folder) {
  std::vector<fs::path> files;
  std::error_code error;
  const fs::recursive_directory_iterator end{};
  for (fs::recursive_directory_iterator entry(folder, error); !error && entry != end;
       entry.increment(error)) {
    std::error_code ignored;
    if (IsPassedOver(*entry)) {
      entry.disable_recursion_pending();
    } else if (IsSourceFile(entry->path()) && !entry->is_directory(ignored)) {
      files.push_back(entry->path());
    }

    if (files.size() > limits::kMostFilesFromFolder) {
      return Invalid(folder.string(), " has more than ", limits::kMostFilesFromFolder,
                     " source files");
    }
  }

  if (error) return Invalid("cannot read ", folder.string(), ": ", error.message());
  std::ranges::sort(files);
  return files;
}

bool HoldsBareExtension(const std::vector<fs::path>& files) {
  std::vector<std::string> texts;
  for (const fs::path& file : files) {
    if (!IsPythonFile(file)) texts.push_back(TextOf(file));
  }
  return std::ranges::any_of(files, IsCudaFile) && IsBareExtension(texts);
}

void DropTooling(std::vector<fs::path>& files) {
  if (std::ranges::any_of(files, IsAnswerThatBuilds)) return;

  std::erase_if(files, IsHostProgram);
  if (HoldsBareExtension(files)) {
    std::erase_if(files, IsPythonFile);
    return;
  }

  const bool has_host_solution = std::ranges::any_of(files, IsHostSolution);
  if (!has_host_solution) std::erase_if(files, IsHostFile);

  if (has_host_solution || std::ranges::any_of(files, IsCudaFile))
    std::erase_if(files, IsPythonFile);
}

}  // namespace

std::string ExtensionOf(const fs::path& file) {
  return absl::AsciiStrToLower(file.extension().string());
}

absl::StatusOr<std::vector<fs::path>> ExpandFolders(const std::vector<std::string>& paths,
                                                    Wanted wanted) {
  std::vector<fs::path> files;
  for (const std::string& path : paths) {
    std::error_code ignored;
    if (!fs::is_directory(path, ignored)) {
      files.emplace_back(path);
      continue;
    }

    ASSIGN_OR_RETURN(std::vector<fs::path> found, AllSourcesUnder(path));
    if (wanted == Wanted::kSubmission) DropTooling(found);
    if (found.empty()) return Invalid("there is no CUDA source in ", path, ", nor any Python");
    files.insert(files.end(), found.begin(), found.end());
  }
  return files;
}

}  // namespace kernseal
