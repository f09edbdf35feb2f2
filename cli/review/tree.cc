#include "cli/review/tree.h"

#include <vector>

#include "absl/strings/match.h"
#include "base/installation.h"
#include "base/limits.h"
#include "cli/included_headers.h"
#include "sandbox/process.h"

namespace kernseal {
namespace {

// With an `index`, git uses that file in place of the repository's own.
absl::StatusOr<std::string> Git(const std::vector<std::string>& arguments,
                                const fs::path& index = {}) {
  const fs::path git = FindProgram("git");
  if (git.empty()) return Unmet("a review needs git, which is not on the PATH");

  std::vector<std::string> command = {FindProgram("env"), "GIT_LFS_SKIP_SMUDGE=1"};
  if (!index.empty()) command.push_back("GIT_INDEX_FILE=" + index.string());
  command.push_back(git);
  command.insert(command.end(), arguments.begin(), arguments.end());
  return sandbox::OutputOf(command, limits::kGitTime);
}

}  // namespace

absl::StatusOr<Tree> Tree::Working() {
  const absl::StatusOr<std::string> top = Git({"rev-parse", "--show-toplevel"});
  if (!top.ok()) return Invalid(top.status().message());

  Tree tree;
  tree.top_ = *top;
  tree.name_ = "the working tree";
  return tree;
}

absl::StatusOr<Tree> Tree::Of(const std::string& revision) {
  constexpr size_t kShownHashDigits = 12;

  if (absl::StrContains(revision, "..")) {
    return Invalid("'", revision, "' is a range; give BASE and HEAD as two arguments");
  }

  ASSIGN_OR_RETURN(const Tree working, Working());
  const absl::StatusOr<std::string> commit =
      Git({"rev-parse", "--verify", "--quiet", "--end-of-options", revision + "^{commit}"});
  if (!commit.ok()) {
    return Invalid("this repository has no commit '", revision,
                   "'; a shallow clone may have to fetch it");
  }

  Tree tree;
  ASSIGN_OR_RETURN(TemporaryFolder folder, TemporaryFolder::Create());
  const fs::path index = folder.path() / "index";

  // It has the repository's name, by which a source may include its own folder.
  tree.top_ = folder.path() / "tree" / working.top().filename();
  tree.name_ = commit->substr(0, kShownHashDigits);
  tree.folder_.emplace(std::move(folder));

  const std::string prefix = "--prefix=" + tree.top_.string() + "/";
  RETURN_IF_ERROR(Git({"-C", working.top(), "read-tree", *commit}, index).status());
  RETURN_IF_ERROR(Git({"-C", working.top(), "checkout-index", "--all", prefix}, index).status());
  return tree;
}

absl::Status Tree::CheckInside(const fs::path& path) const {
  if (LiesIn(path, top_)) return absl::OkStatus();
  return Invalid(path.lexically_relative(top_).string(), " leads out of the repository in ", name_);
}

}  // namespace kernseal
