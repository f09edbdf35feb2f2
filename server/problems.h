// The problems that a server serves: those in its folders, and those that admins have pushed to the
// store.
#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <string>
#include <vector>

#include "evaluator/problem/catalogue.h"
#include "server/store/database.h"

namespace kernseal {

// Thread-safe.
class Problems {
 public:
  using Pointer = std::shared_ptr<const Problem>;

  Problems(Database& database, Catalogue catalogue, bool emulated, bool allow_pushed_python)
      : database_(database),
        catalogue_(std::move(catalogue)),
        emulated_(emulated),
        allow_pushed_python_(allow_pushed_python) {}

  // A pushed one comes before a folder's. Fails unless it can be served. The error quotes none of a
  // pack's private files.
  absl::StatusOr<Pointer> Find(const std::string& name);
  // Whether or not they can be served.
  absl::StatusOr<std::set<std::string>> Names();
  // A pack without hidden cases keeps those of the problem that it replaces.
  absl::StatusOr<Pointer> Push(const std::string& name, Pack pack);

  // Puts the pack in the store for good, so that any server can give it to a worker by its digest.
  absl::Status Pin(const Problem& problem);
  absl::StatusOr<Pack> PinnedPack(const std::string& name, const std::string& digest);

  const Catalogue& catalogue() const { return catalogue_; }

 private:
  // Whether or not it is admitted.
  absl::StatusOr<Pointer> Load(const std::string& name);
  absl::StatusOr<Pointer> FindPushed(const std::string& name, const std::string& digest,
                                     int64_t revision);

  Database& database_;
  const Catalogue catalogue_;
  const bool emulated_;
  const bool allow_pushed_python_;
  std::mutex mutex_;
  // Each with the revision that it was read at.
  std::map<std::string, std::pair<int64_t, Pointer>> pushed_;
  std::set<std::pair<std::string, std::string>> pinned_;
};

}  // namespace kernseal
