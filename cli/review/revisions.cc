#include "cli/review/revisions.h"

#include <algorithm>

#include "base/limits.h"
#include "base/text.h"
#include "cli/brought_problem.h"
#include "cli/included_headers.h"
#include "cli/source_folder.h"
#include "cli/sources.h"
#include "cli/submission.h"
#include "cli/tensor_files.h"
#include "evaluator/problem/sweeps.h"

namespace kernseal {
namespace {

bool HaveSameFiles(const v1::Submission& one, const v1::Submission& other) {
  return std::ranges::equal(one.files(), other.files(), [](const auto& a, const auto& b) {
    return a.name() == b.name() && a.content() == b.content();
  });
}

void AddOldSide(const v1::Submission& old_side, v1::Submission& submission) {
  *submission.mutable_old_files() = old_side.files();

  // They are left out where they can be, so that a worker of an earlier release will do.
  const v1::BuildSettings of_old = SettingsOfSide(old_side, /*is_old=*/false);
  const v1::BuildSettings of_new = SettingsOfSide(submission, /*is_old=*/false);
  if (of_old.SerializeAsString() != of_new.SerializeAsString()) {
    *submission.mutable_old_settings() = of_old;
  }
}

// The new revision says how both sides are judged, and each says how it is built.
EvalOptions WithBuildOf(const EvalOptions& old, EvalOptions options) {
  options.files = old.files;
  options.include_folders = old.include_folders;
  options.defines = old.defines;
  options.sweeps = old.sweeps;
  options.fast_math = old.fast_math;
  options.max_registers = old.max_registers;
  return options;
}

}  // namespace

absl::StatusOr<std::vector<KernelChange>> Revisions::ReadChanges(const EvalOptions& common,
                                                                 const Machine& machine) {
  ASSIGN_OR_RETURN(const std::string text, ReadRuleFile(list_));
  ASSIGN_OR_RETURN(const auto kernels, ReadKernelList(text, list_, common));
  const std::vector<ListedKernel> old_kernels = ReadOldList(common);

  std::vector<KernelChange> changes;
  for (const ListedKernel& kernel : kernels) {
    // The old entry knows where the files were. Without one, they may have been where they are.
    const auto found = std::ranges::find(old_kernels, kernel.name, &ListedKernel::name);
    const ListedKernel old =
        found != old_kernels.end() ? *found : ListedKernel{.options = kernel.options};

    absl::StatusOr<KernelChange> change = ReadChange(kernel, old, machine);
    if (!change.ok()) return WithContext(change.status(), "the kernel " + kernel.name);
    changes.push_back(*std::move(change));
  }
  return changes;
}

absl::StatusOr<KernelChange> Revisions::ReadChange(const ListedKernel& kernel,
                                                   const ListedKernel& old,
                                                   const Machine& machine) {
  EvalOptions options = kernel.options;
  for (const auto* paths : {&options.files, &options.include_folders}) {
    for (const std::string& path : *paths) {
      if (PathsIn(head_, {path}).empty())
        return Invalid("there is no ", path, " in ", head_.name());
    }
  }

  KernelChange change{.name = kernel.name};
  bool has_same_rules = kernel.entry == old.entry;
  if (ExtensionOf(options.problem) == ".py") {
    const fs::path problem = list_.parent_path() / options.problem;
    ASSIGN_OR_RETURN(const std::string text, ReadRuleFile(problem));
    has_same_rules &= ReadFromBase(problem) == text;
    options.problem = head_.top() / problem;
  }
  ASSIGN_OR_RETURN(const bool has_same_inputs, PlaceInputs(options));
  has_same_rules &= has_same_inputs;

  ASSIGN_OR_RETURN(change.problem, ReadProblemSource(options));
  ASSIGN_OR_RETURN(change.submission, ReadSide(head_, options, machine));
  if (PathsIn(base_, old.options.files).empty()) return change;

  const EvalOptions old_options = WithBuildOf(old.options, options);
  ASSIGN_OR_RETURN(const v1::Submission old_side, ReadSide(base_, old_options, machine));

  change.is_unchanged = has_same_rules && HaveSameFiles(old_side, change.submission);
  AddOldSide(old_side, change.submission);
  change.submission.set_want_sass(!options.html.empty());
  return change;
}

absl::StatusOr<bool> Revisions::PlaceInputs(EvalOptions& options) {
  bool are_same = true;
  for (std::string& text : options.inputs) {
    ASSIGN_OR_RETURN(InputOption option, InputOption::Parse(text));
    const std::string file_and_key = text.substr(option.tensor.size() + 1);
    text = option.tensor + "=" + (head_.top() / list_.parent_path() / file_and_key).string();

    const fs::path path = list_.parent_path() / option.file;
    const auto read_from = [&](const Tree& tree) -> absl::StatusOr<std::string> {
      option.file = tree.top() / path;
      RETURN_IF_ERROR(tree.CheckInside(option.file));
      ASSIGN_OR_RETURN(const v1::Interface::Input input, ReadInput(option));
      return input.data();
    };

    ASSIGN_OR_RETURN(const std::string data, read_from(head_));
    are_same &= read_from(base_).value_or("") == data;
    files_read_.push_back(head_.top() / path);
  }
  return are_same;
}

absl::StatusOr<v1::Submission> Revisions::ReadSide(const Tree& tree, EvalOptions options,
                                                   const Machine& machine) {
  options.files = PathsIn(tree, options.files);
  options.include_folders = PathsIn(tree, options.include_folders);
  for (const auto* paths : {&options.files, &options.include_folders}) {
    for (const std::string& path : *paths) RETURN_IF_ERROR(tree.CheckInside(path));
  }

  ASSIGN_OR_RETURN(const std::vector<fs::path> files, ExpandFolders(options.files));
  for (const fs::path& file : files) RETURN_IF_ERROR(tree.CheckInside(file));

  // Any header of the repository's comes along, so that a change to it is a change to the kernel.
  options.include_folders.push_back(tree.top());
  const IncludedHeaders headers = FindIncludedHeaders(files, options.include_folders);
  files_read_.insert(files_read_.end(), files.begin(), files.end());
  files_read_.insert(files_read_.end(), headers.files.begin(), headers.files.end());
  return ReadUncheckedSubmission(options, machine);
}

absl::StatusOr<std::string> Revisions::ReadRuleFile(const fs::path& path) {
  const fs::path file = head_.top() / path;
  if (!Exists(file)) return Invalid("there is no ", path.string(), " in ", head_.name());
  RETURN_IF_ERROR(head_.CheckInside(file));
  ASSIGN_OR_RETURN(std::string text, ReadNamedFile(file, limits::kPackFileBytes));
  files_read_.push_back(file);

  const bool is_same = ReadFromBase(path) == text;
  const std::string note = Printable(path.string()) + " is new or changed, and judges this review.";
  if (!is_same && std::ranges::count(notes_, note) == 0) notes_.push_back(note);
  return text;
}

std::vector<ListedKernel> Revisions::ReadOldList(const EvalOptions& common) const {
  const std::string text = ReadFromBase(list_).value_or("");
  return ReadKernelList(text, list_, common).value_or(std::vector<ListedKernel>());
}

std::optional<std::string> Revisions::ReadFromBase(const fs::path& path) const {
  const fs::path file = base_.top() / path;
  if (!base_.CheckInside(file).ok()) return std::nullopt;

  absl::StatusOr<std::string> text = ReadFile(file, limits::kPackFileBytes);
  if (!text.ok()) return std::nullopt;
  return *std::move(text);
}

std::vector<std::string> Revisions::PathsIn(const Tree& tree,
                                            const std::vector<std::string>& paths) const {
  std::vector<std::string> present;
  for (const std::string& path : paths) {
    const fs::path full = tree.top() / list_.parent_path() / path;
    if (Exists(full)) present.push_back(full);
  }
  return present;
}

}  // namespace kernseal
