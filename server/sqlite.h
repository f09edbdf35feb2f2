// A thin owner of one SQLite connection.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <variant>
#include <vector>

#include "base/status.h"

struct sqlite3;

namespace kernseal {

// Not thread-safe.
class Database {
 public:
  struct Blob {
    std::string bytes;
  };
  using Value = std::variant<int64_t, std::string, Blob>;
  // A NULL reads as 0 and as "".
  struct Cell {
    int64_t integer = 0;
    std::string bytes;
  };
  using Rows = std::vector<std::vector<Cell>>;

  static absl::StatusOr<Database> Open(const std::string& path);

  // Runs statements that take no values.
  absl::Status Script(const std::string& sql);
  absl::StatusOr<Rows> Query(const char* sql, const std::vector<Value>& values = {});
  // Commits if `work` succeeds, and rolls back otherwise.
  absl::Status Transaction(const std::function<absl::Status()>& work);

 private:
  absl::Status Error() const;

  std::shared_ptr<sqlite3> connection_;
};

}  // namespace kernseal
