// All that lasts. A server keeps nothing else, so any number can share one PostgreSQL store.
#pragma once

#include <memory>
#include <string>

#include "base/state_folder.h"
#include "server/store/boards.h"
#include "server/store/evaluations.h"
#include "server/store/jobs.h"
#include "server/store/tokens.h"

namespace kernseal {

struct Store {
  // PostgreSQL if there is a `connection` string, and otherwise SQLite in the state folder.
  // Migrates it.
  static absl::StatusOr<std::unique_ptr<Store>> Open(const std::string& connection,
                                                     const StateFolder& state);
  static absl::StatusOr<std::unique_ptr<Store>> Open(
      absl::StatusOr<std::unique_ptr<Database>> database);

  std::unique_ptr<Database> database;
  Evaluations evaluations{*database};
  Jobs jobs{*database};
  Tokens tokens{*database};
  BoardStore boards{*database};
};

}  // namespace kernseal
