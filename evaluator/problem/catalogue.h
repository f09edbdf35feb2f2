// Packs on disk, and what the API shows of them.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "base/file.h"
#include "evaluator/problem/problem.h"
#include "kernseal/v1/problem.pb.h"

namespace kernseal {

// Reads the text files of the folder, and of its solutions/ and cheats/. It passes over names that
// start with a dot, and extensions that a pack has no use for.
absl::StatusOr<Pack> ReadPack(const fs::path& folder);

// Creates the folder if need be, and leaves other files in it alone.
absl::Status WritePack(const fs::path& folder, const Pack& pack);

// Reads and parses a pack, whose folder gives the problem its name. Errors name the folder.
absl::StatusOr<Problem> LoadProblem(const fs::path& folder);

// The problems in some folders, by name. One that does not load is kept, as its error, so that a
// broken pack takes no other down.
//
// A catalogue owns its problems, and does not look at the disk again once it is loaded. Any number
// of threads may read it.
class Catalogue {
 public:
  // A later folder's pack replaces an earlier one of the same name. If it has only a hidden.toml,
  // it adds that. Fails only if one of `folders` cannot be listed, or is itself a pack.
  static absl::StatusOr<Catalogue> Load(const std::vector<fs::path>& folders);

  // The problem lives as long as the catalogue. NOT_FOUND suggests a name. INVALID_ARGUMENT may
  // quote the pack's private files.
  absl::StatusOr<const Problem*> Find(const std::string& name) const;

  const std::map<std::string, absl::StatusOr<Problem>>& problems() const { return problems_; }

 private:
  std::map<std::string, absl::StatusOr<Problem>> problems_;
};

// What any submitter may see of a problem, which must have a pack.
v1::Problem PublicView(const Problem& problem);
v1::Problem::Libraries LibrariesOf(const Problem& problem);

}  // namespace kernseal
