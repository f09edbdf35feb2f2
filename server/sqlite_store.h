#pragma once

#include <memory>
#include <string>

#include "server/store.h"

namespace kernseal {

// Creates or migrates the file, and refuses one from a newer kernseal. ":memory:" keeps nothing.
// Changes made by another process do not wake AwaitChange, so one server uses a file at a time.
absl::StatusOr<std::unique_ptr<Store>> OpenSqliteStore(const std::string& path);

}  // namespace kernseal
