#include "server/store/store.h"

#include <fcntl.h>

#include <utility>

#include "base/crypto.h"
#include "base/file.h"

namespace kernseal {
namespace {

// Leaves a file that exists as it is.
absl::Status CreatePrivateFile(const fs::path& path) {
  constexpr mode_t kOwnerOnly = 0600;
  const Fd file(open(path.c_str(), O_RDONLY | O_CREAT | O_CLOEXEC, kOwnerOnly));
  if (!file.valid()) return SystemError(path.string());
  return absl::OkStatus();
}

// A new store in its place would forget every evaluation, token and board without a word.
absl::Status CheckNotLost(const StateFolder& state) {
  const bool has_mark = Exists(state.StoreMark());

  std::error_code missing;
  const bool is_empty = fs::file_size(state.Store(), missing) == 0;
  // The first release left no mark, but its server has left a token.
  const bool was_used = has_mark || Exists(state.WorkerToken());

  const bool is_lost = (missing && has_mark) || (is_empty && was_used);
  if (!is_lost) return absl::OkStatus();
  return Unmet(state.Store().string(), missing ? " is missing" : " is empty",
               ", though this folder has had a store. Restore it from a backup. To start afresh "
               "with the same key, delete store.sqlite* and ",
               state.StoreMark().string());
}

}  // namespace

absl::Status Store::CheckWritable() {
  // More than a usual submission takes, since a smaller write could fit where that does not.
  const Blob filler{RandomBytes(64 * limits::kKiB)};

  return database->Change(Durability::kLazy, [&](Session& session) -> absl::Status {
    RETURN_IF_ERROR(session.Run("DELETE FROM probes"));
    return session.Run("INSERT INTO probes VALUES ($1)", {filler});
  });
}

absl::StatusOr<std::unique_ptr<Store>> Store::Open(const std::string& connection,
                                                   const StateFolder& state) {
  if (!connection.empty()) return Open(OpenPostgres(connection));

  RETURN_IF_ERROR(MakePrivateFolder(state.path));
  RETURN_IF_ERROR(CheckNotLost(state));

  // SQLite gives its journal the mode of the store, and both hold sources.
  RETURN_IF_ERROR(CreatePrivateFile(state.Store()));
  ASSIGN_OR_RETURN(std::unique_ptr<Store> store, Open(OpenSqlite(state.Store())));

  RETURN_IF_ERROR(CreatePrivateFile(state.StoreMark()));
  return store;
}

absl::StatusOr<std::unique_ptr<Store>> Store::Open(
    absl::StatusOr<std::unique_ptr<Database>> database) {
  RETURN_IF_ERROR(database.status());
  RETURN_IF_ERROR(Migrate(**database));
  return std::make_unique<Store>(*std::move(database));
}

}  // namespace kernseal
