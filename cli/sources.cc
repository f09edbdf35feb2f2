#include "cli/sources.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_split.h"
#include "base/file.h"
#include "base/limits.h"
#include "base/text.h"
#include "base/text_file.h"
#include "cli/included_headers.h"
#include "cli/source_folder.h"

namespace kernseal {
namespace {

// The first line that is plainly of one language decides, since either may quote the other.
bool LooksLikePython(const std::string& bytes) {
  const std::string text = NormalizeText(bytes);
  for (const absl::string_view line : absl::StrSplit(text, '\n')) {
    for (const char* start : {"import ", "from ", "def ", "@", "\"\"\"", "'''"}) {
      if (absl::StartsWith(line, start)) return true;
    }

    const absl::string_view code = absl::StripLeadingAsciiWhitespace(line);
    for (const char* start :
         {"#include", "//", "/*", "template", "extern ", "__global__", "__device__"}) {
      if (absl::StartsWith(code, start)) return false;
    }
  }
  return false;
}

// Workers tell a file's language by an extension in lower case.
std::string NameToSend(fs::path name, bool is_standard_input, const std::string& content) {
  const std::string extension = ExtensionOf(name);
  if (extension == ".py" || extension == ".cu") name.replace_extension(extension);
  if (is_standard_input && LooksLikePython(content)) name.replace_extension(".py");
  return Printable(name.string());
}

// Only the links in its folder are resolved, so that a file keeps the name by which it was given.
fs::path LocationOf(const fs::path& file) {
  const fs::path folder = file.has_parent_path() ? file.parent_path() : ".";
  const fs::path name = file == "-" ? "stdin.cu" : file.filename();
  return RealPath(folder) / name;
}

// The deepest folder that holds all the files.
fs::path CommonFolder(const std::vector<fs::path>& files) {
  if (files.empty()) return {};

  fs::path common = LocationOf(files[0]).parent_path();
  for (const fs::path& file : files) {
    const fs::path folder = LocationOf(file).parent_path();
    while (!LiesIn(folder, common)) common = common.parent_path();
  }
  return common;
}

// Sources that all lie in src/ may still include each other as "src/x.h". This then gives them
// back the name of their `common` folder.
void KeepFolderThatIsIncluded(const fs::path& common, std::vector<v1::SourceFile>& sources) {
  const std::string folder = Printable(common.filename().string()) + "/";
  if (folder == "/" || std::ssize(sources) > limits::kSubmissionFiles) return;

  const auto is_included_with_folder = [&](const v1::SourceFile& header) {
    const std::string path = folder + header.name();
    return std::ranges::any_of(sources, [&](const v1::SourceFile& source) {
      return absl::StrContains(source.content(), "\"" + path) ||
             absl::StrContains(source.content(), "<" + path);
    });
  };
  if (std::ranges::none_of(sources, is_included_with_folder)) return;

  for (v1::SourceFile& source : sources) source.set_name(folder + source.name());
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

// Empty for its top folder, and for one that holds none of its files.
std::string NameInOneSide(const std::string& path, const std::vector<v1::SourceFile>& files) {
  std::string longest;
  for (const v1::SourceFile& file : files) {
    const bool is_top_folder = Exists(path + file.name());
    if (is_top_folder) return "";

    const std::string match = MatchingFolder(file.name(), path);
    if (match.size() > longest.size()) longest = match;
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

absl::StatusOr<std::vector<v1::SourceFile>> ReadSources(
    const std::vector<std::string>& paths, const std::vector<std::string>& include_folders) {
  ASSIGN_OR_RETURN(std::vector<fs::path> files, ExpandFolders(paths));
  const IncludedHeaders headers = FindIncludedHeaders(files, include_folders);
  files.insert(files.end(), headers.files.begin(), headers.files.end());

  // The folder from which a header is included must be in its name.
  fs::path common = CommonFolder(files);
  for (const fs::path& folder : headers.folders) {
    while (!LiesIn(folder, common)) common = common.parent_path();
  }

  std::vector<v1::SourceFile> sources;
  for (const fs::path& file : files) {
    const fs::path name = LocationOf(file).lexically_relative(common);
    v1::SourceFile& source = sources.emplace_back();
    ASSIGN_OR_RETURN(*source.mutable_content(), ReadNamedFile(file, limits::kSubmissionBytes));
    source.set_name(NameToSend(name, file == "-", source.content()));
  }

  KeepFolderThatIsIncluded(common, sources);
  return sources;
}

absl::StatusOr<std::set<std::string>> NameIncludeFolder(const std::string& folder,
                                                        const v1::Submission& submission) {
  const std::string path = RealPath(folder).string() + "/";

  std::set<std::string> names;
  for (const auto* files : {&submission.files(), &submission.old_files()}) {
    const std::string name = NameInOneSide(path, {files->begin(), files->end()});
    if (!name.empty()) names.insert(name);
  }

  if (names.empty() && !Exists(folder)) return Invalid("there is no include folder ", folder);
  return names;
}

}  // namespace kernseal
