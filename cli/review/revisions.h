// Finds what changed in each listed kernel between two revisions.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cli/review/list.h"
#include "cli/review/tree.h"

namespace kernseal {

// One listed kernel, with all that its evaluation needs.
struct KernelChange {
  std::string name;
  // It has no old side if the kernel is new.
  v1::Submission submission;
  std::optional<v1::ProblemSource> problem;
  // Its files, its entry and its problem are as they were.
  bool is_unchanged = false;
};

// The two revisions. The list and the problems are those of `head`.
class Revisions {
 public:
  Revisions(Tree base, Tree head, fs::path list)
      : base_(std::move(base)), head_(std::move(head)), list_(std::move(list)) {}

  absl::StatusOr<std::vector<KernelChange>> ReadChanges(const EvalOptions& common,
                                                        const Machine& machine);

  std::string Title() const { return "Review of " + head_.name() + " against " + base_.name(); }
  const std::vector<std::string>& notes() const { return notes_; }
  const std::vector<fs::path>& files_read() const { return files_read_; }

 private:
  // Makes the files of real inputs those of the new revision. Gives whether the old one has the
  // same values.
  absl::StatusOr<bool> PlaceInputs(EvalOptions& options);
  absl::StatusOr<KernelChange> ReadChange(const ListedKernel& kernel, const ListedKernel& old,
                                          const Machine& machine);
  absl::StatusOr<v1::Submission> ReadSide(const Tree& tree, EvalOptions options,
                                          const Machine& machine);
  // For the list or a problem. A reviewer is told if the change rewrites what judges it.
  absl::StatusOr<std::string> ReadRuleFile(const fs::path& path);

  // Empty if `base` has no list that can be read.
  std::vector<ListedKernel> ReadOldList(const EvalOptions& common) const;
  std::optional<std::string> ReadFromBase(const fs::path& path) const;

  // Those of the list's paths that the tree has.
  std::vector<std::string> PathsIn(const Tree& tree, const std::vector<std::string>& paths) const;

  Tree base_;
  Tree head_;
  fs::path list_;
  std::vector<std::string> notes_;
  std::vector<fs::path> files_read_;
};

}  // namespace kernseal
