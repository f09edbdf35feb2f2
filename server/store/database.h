// The seam between the store and what keeps its tables: SQLite or PostgreSQL.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <variant>
#include <vector>

#include "absl/time/time.h"
#include "base/status.h"
#include "server/store/signals.h"

namespace google::protobuf {
class MessageLite;
}

namespace kernseal {

struct Blob {
  std::string bytes;
};
using Value = std::variant<int64_t, std::string, Blob>;

// A NULL reads as 0 and as "".
struct Cell {
  int64_t integer = 0;
  std::string bytes;
};
using Row = std::vector<Cell>;
using Rows = std::vector<Row>;

// One connection, for the length of a call. Not thread-safe.
//
// SQL is what both databases read, with $1 for a value, and these where they differ: {serial} and
// {blob} for the types of columns, {greatest} for the function, {lock} to hold the selected rows,
// and {skip} to pass over held ones too.
class Session {
 public:
  virtual ~Session() = default;
  // Statements that take no values.
  virtual absl::Status Script(const std::string& sql) = 0;
  virtual absl::StatusOr<Rows> Query(const std::string& sql,
                                     const std::vector<Value>& values = {}) = 0;
  absl::Status Run(const std::string& sql, const std::vector<Value>& values = {}) {
    return Query(sql, values).status();
  }

  // Raises the topic's signal, on every server, once the transaction has committed.
  void Announce(std::string topic) { topics_.push_back(std::move(topic)); }
  std::vector<std::string> TakeTopics() { return std::exchange(topics_, {}); }

 private:
  std::vector<std::string> topics_;
};

// A lazy change survives the end of any server, but not of the database's own process or power.
enum class Durability : uint8_t { kLazy, kSynced };

// Thread-safe. UNAVAILABLE means that the database cannot be reached, and a change may or may not
// have been made. RESOURCE_EXHAUSTED means that its disk is full, and nothing was changed.
class Database {
 public:
  using Work = std::function<absl::Status(Session&)>;

  virtual ~Database() = default;
  virtual absl::StatusOr<Rows> Read(const std::string& sql,
                                    const std::vector<Value>& values = {}) = 0;
  // Commits if `work` succeeds, and rolls back otherwise. `work` is run again if it met another
  // transaction.
  virtual absl::Status Change(Durability durability, const Work& work) = 0;
  // As Change, with no other process's ChangeSchema at the same time.
  virtual absl::Status ChangeSchema(const Work& work) = 0;

  Signals& signals() { return signals_; }

 private:
  Signals signals_;
};

// `path` may be ":memory:".
absl::StatusOr<std::unique_ptr<Database>> OpenSqlite(const std::string& path);
// Takes a libpq connection string. No error quotes it.
absl::StatusOr<std::unique_ptr<Database>> OpenPostgres(const std::string& connection);

// Brings the tables to the newest version. Refuses a newer store.
absl::Status Migrate(Database& database);

// Neither database can hold a NUL in text.
absl::Status CheckValues(const std::vector<Value>& values);
absl::Status Decode(const Cell& cell, google::protobuf::MessageLite& message);
inline int64_t Micros(absl::Time time) { return absl::ToUnixMicros(time); }

}  // namespace kernseal
