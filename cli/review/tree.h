// The files of a revision of the git repository that the command runs in.
#pragma once

#include <optional>
#include <string>

#include "base/file.h"
#include "base/status.h"

namespace kernseal {

class Tree {
 public:
  // Each gives INVALID_ARGUMENT outside a repository.
  static absl::StatusOr<Tree> Working();
  // Writes the revision to a temporary folder, which lasts as long as the result. The repository's
  // index and working tree stay as they are.
  static absl::StatusOr<Tree> Of(const std::string& revision);

  const fs::path& top() const { return top_; }
  // For people: the start of the commit's hash, or "the working tree".
  const std::string& name() const { return name_; }

  // INVALID_ARGUMENT if a link or a ".." leads out of the tree. A change under review is not
  // trusted with the machine's other files.
  absl::Status CheckInside(const fs::path& path) const;

 private:
  std::optional<TemporaryFolder> folder_;
  fs::path top_;
  std::string name_;
};

}  // namespace kernseal
