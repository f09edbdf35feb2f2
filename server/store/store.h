// The store: all that a server remembers. So any number of servers can share one PostgreSQL store.
#pragma once

#include <memory>
#include <string>

#include "base/state_folder.h"
#include "server/store/boards.h"
#include "server/store/evaluations.h"
#include "server/store/jobs.h"
#include "server/store/tokens.h"

namespace kernseal {

// Owns a database whose tables are of the newest version, and the classes that work on them. Every
// part is thread-safe, and fails as Database does.
struct Store {
  // Opens PostgreSQL if there is a `connection` string, and otherwise SQLite in the state folder,
  // which it creates if the folder has never had one. Migrates it.
  static absl::StatusOr<std::unique_ptr<Store>> Open(const std::string& connection,
                                                     const StateFolder& state);

  // Takes what OpenSqlite or OpenPostgres gave, an error too. Migrates it.
  static absl::StatusOr<std::unique_ptr<Store>> Open(
      absl::StatusOr<std::unique_ptr<Database>> database);

  // Fails as a new submission would, if the disk is full or the database is away.
  absl::Status CheckWritable();

  std::unique_ptr<Database> database;
  Evaluations evaluations{*database};
  Jobs jobs{*database};
  Tokens tokens{*database};
  BoardStore boards{*database};
};

}  // namespace kernseal
