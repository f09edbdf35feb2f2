// Packs on disk, and what the API shows of them.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "base/file.h"
#include "evaluator/problem/problem.h"
#include "kernseal/v1/problem.pb.h"

namespace kernseal {

absl::StatusOr<Pack> ReadPack(const fs::path& folder);
// Creates the folder if need be, and leaves other files in it alone.
absl::Status WritePack(const fs::path& folder, const Pack& pack);

// Reads and parses a pack. Errors name the folder.
absl::StatusOr<Problem> LoadProblem(const fs::path& folder);

// The problems in some folders. One that does not load is kept, as its error.
class Catalogue {
 public:
  // A later folder's pack replaces an earlier one of the same name. If it has only a hidden.toml,
  // it adds that.
  static absl::StatusOr<Catalogue> Load(const std::vector<fs::path>& folders);

  // NOT_FOUND suggests a name. INVALID_ARGUMENT may quote the pack's private files.
  absl::StatusOr<const Problem*> Find(const std::string& name) const;
  const std::map<std::string, absl::StatusOr<Problem>>& problems() const { return problems_; }

 private:
  std::map<std::string, absl::StatusOr<Problem>> problems_;
};

v1::Problem PublicView(const Problem& problem);

}  // namespace kernseal
