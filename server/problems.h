// The problems that a server serves: those in its folders, those that admins have pushed to the
// store, and those that submitters have brought.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "evaluator/problem/catalogue.h"
#include "server/store/database.h"

namespace kernseal {

// Finds problems by name, and keeps their packs in the store for workers. A problem that one server
// pushes is served at once by all the servers of its store.
//
// Thread-safe. A call that uses the store can also fail as the store does.
class Problems {
 public:
  // Stays valid when the problem is replaced, but must not outlive the Problems that gave it.
  using Pointer = std::shared_ptr<const Problem>;

  // `database` must outlive it.
  Problems(Database& database, Catalogue catalogue, bool emulated, bool allow_pushed_python)
      : database_(database),
        catalogue_(std::move(catalogue)),
        emulated_(emulated),
        allow_pushed_python_(allow_pushed_python) {}

  // A pushed problem comes before a folder's. NOT_FOUND if there is neither, and
  // FAILED_PRECONDITION if it cannot be served. The error quotes none of a pack's private files.
  absl::StatusOr<Pointer> Find(const std::string& name);

  // Whether or not they can be served. Those that were brought are left out.
  absl::StatusOr<std::set<std::string>> Names();

  // Adds or replaces a problem, if the pack is admitted. A pack without hidden cases keeps those of
  // the problem that it replaces.
  absl::StatusOr<Pointer> Push(const std::string& name, Pack pack);

  // Serves an admitted pack that a worker has imported, unless one of that name was brought before.
  absl::Status KeepBrought(const std::string& name, Pack pack);

  // Stops serving a pushed problem, and gives its digest. The pack stays in the store. NOT_FOUND if
  // none is pushed, and FAILED_PRECONDITION while a board that has not closed has the problem.
  absl::StatusOr<std::string> Withdraw(const std::string& name, absl::Time now);

  // Puts the pack in the store for good, so that any server can give it to a worker by its digest.
  absl::Status Pin(const Problem& problem);

  // A pack that was ever pinned or pushed, with its private files.
  absl::StatusOr<Pack> PinnedPack(const std::string& name, const std::string& digest);

  // Only the problems in the server's folders.
  const Catalogue& catalogue() const { return catalogue_; }

 private:
  struct PushedProblem {
    // Grows with each push under one name, even if the digest stays the same.
    int64_t revision = 0;
    Pointer problem;
  };

  // As Find, whether or not the problem is admitted.
  absl::StatusOr<Pointer> Load(const std::string& name);
  absl::StatusOr<Pointer> LoadFromFolder(const std::string& name) const;
  // NOT_FOUND, with no words, if there is none.
  absl::StatusOr<Pointer> LoadBrought(const std::string& name);
  absl::StatusOr<Pointer> LoadPushed(const std::string& name, const std::string& digest,
                                     int64_t revision);

  Database& database_;
  const Catalogue catalogue_;
  const bool emulated_;
  const bool allow_pushed_python_;

  std::mutex mutex_;
  // Those that have been parsed, by name.
  std::map<std::string, PushedProblem> pushed_;
  // The name and digest of packs that are known to be in the store.
  std::set<std::pair<std::string, std::string>> pinned_;
};

}  // namespace kernseal
