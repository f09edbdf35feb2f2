#include "server/store/store.h"

#include <fcntl.h>

namespace kernseal {

absl::StatusOr<std::unique_ptr<Store>> Store::Open(const std::string& connection,
                                                   const StateFolder& state) {
  if (!connection.empty()) return Open(OpenPostgres(connection));
  RETURN_IF_ERROR(MakePrivateFolder(state.path));
  // SQLite gives its journal the mode of the store, and both hold sources.
  if (!Fd(open(state.Store().c_str(), O_RDONLY | O_CREAT | O_CLOEXEC, 0600)).valid())
    return SystemError(state.Store().string());
  return Open(OpenSqlite(state.Store()));
}

absl::StatusOr<std::unique_ptr<Store>> Store::Open(
    absl::StatusOr<std::unique_ptr<Database>> database) {
  RETURN_IF_ERROR(database.status());
  RETURN_IF_ERROR(Migrate(**database));
  return std::make_unique<Store>(*std::move(database));
}

}  // namespace kernseal
