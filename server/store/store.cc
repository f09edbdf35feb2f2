#include "server/store/store.h"

#include <fcntl.h>

#include <utility>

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

}  // namespace

absl::StatusOr<std::unique_ptr<Store>> Store::Open(const std::string& connection,
                                                   const StateFolder& state) {
  if (!connection.empty()) return Open(OpenPostgres(connection));

  RETURN_IF_ERROR(MakePrivateFolder(state.path));
  // SQLite gives its journal the mode of the store, and both hold sources.
  RETURN_IF_ERROR(CreatePrivateFile(state.Store()));
  return Open(OpenSqlite(state.Store()));
}

absl::StatusOr<std::unique_ptr<Store>> Store::Open(
    absl::StatusOr<std::unique_ptr<Database>> database) {
  RETURN_IF_ERROR(database.status());
  RETURN_IF_ERROR(Migrate(**database));
  return std::make_unique<Store>(*std::move(database));
}

}  // namespace kernseal
