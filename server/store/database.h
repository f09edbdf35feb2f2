// The seam between the store and what keeps its tables: SQLite or PostgreSQL.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "absl/time/time.h"
#include "base/status.h"
#include "server/store/signals.h"

namespace google::protobuf {
class MessageLite;
}

namespace kernseal {

// Bytes that are not text, such as a serialised message.
struct Blob {
  std::string bytes;
};

// What a statement takes in place of $1, $2 and so on.
using Value = std::variant<int64_t, std::string, Blob>;

// One column of one row of a result. An integer or a truth value is in `integer`, and a text or a
// blob is in `bytes`. A NULL reads as 0 and as "".
struct Cell {
  int64_t integer = 0;
  std::string bytes;
};
using Row = std::vector<Cell>;
using Rows = std::vector<Row>;

// One connection. A Database owns it, and lends it for the length of a transaction. It fails as
// Database does. Not thread-safe.
//
// SQL is what both databases read, with $1 for a value, and these where they differ:
//   {serial}, {blob}  the types of columns
//   {greatest}        the function that gives the greater of two values
//   {lock}            holds the selected rows until the transaction ends
//   {skip}            likewise, and passes over rows that another transaction holds
class Session {
 public:
  virtual ~Session() = default;

  // Runs any number of statements that take no values.
  virtual absl::Status Script(const std::string& sql) = 0;

  // Runs one statement. The connection keeps it prepared, so the same `sql` must always get values
  // of the same types. INVALID_ARGUMENT if a text holds a NUL.
  virtual absl::StatusOr<Rows> Query(const std::string& sql,
                                     const std::vector<Value>& values = {}) = 0;

  // As Query, for a statement whose rows are not wanted.
  absl::Status Run(const std::string& sql, const std::vector<Value>& values = {}) {
    return Query(sql, values).status();
  }

  // Raises the topic's signal, on every server, once the transaction has ended. A topic must have
  // no space in it.
  void Announce(std::string topic) { topics_.push_back(std::move(topic)); }

  // For the Database: the topics that have been announced since it last asked.
  std::vector<std::string> TakeTopics() { return std::exchange(topics_, {}); }

 private:
  std::vector<std::string> topics_;
};

// A lazy change survives the end of any server, but not of the database's own process or power.
enum class Durability : uint8_t { kLazy, kSynced };

// Runs the store's reads and transactions. It owns its connections and its signals. Thread-safe.
//
// UNAVAILABLE means that the database is busy or cannot be reached, and a change may or may not
// have been made. RESOURCE_EXHAUSTED means that its disk is full, and nothing was changed.
class Database {
 public:
  // The body of a transaction. It must use its session alone: a call to the Database can deadlock.
  using Work = std::function<absl::Status(Session&)>;

  virtual ~Database() = default;

  // Runs one statement that changes nothing.
  virtual absl::StatusOr<Rows> Read(const std::string& sql,
                                    const std::vector<Value>& values = {}) = 0;

  // Commits if `work` succeeds. Otherwise rolls back, and gives its status. `work` is run again if
  // it met another transaction, so each run must set its results afresh.
  virtual absl::Status Change(Durability durability, const Work& work) = 0;

  // As a synced Change, with no other process's ChangeSchema at the same time.
  virtual absl::Status ChangeSchema(const Work& work) = 0;

  // Where the topics that transactions announce are raised.
  Signals& signals() { return signals_; }

 private:
  Signals signals_;
};

// `path` may be ":memory:". Signals do not reach another process that has the same file open.
absl::StatusOr<std::unique_ptr<Database>> OpenSqlite(const std::string& path);

// Takes a libpq connection string. No error quotes it.
absl::StatusOr<std::unique_ptr<Database>> OpenPostgres(const std::string& connection);

// Brings the tables to the newest version, in one transaction. Refuses a newer store.
absl::Status Migrate(Database& database);

// Refuses a text with a NUL in it, which neither database can hold.
absl::Status CheckValues(const std::vector<Value>& values);

// Reads a message that was stored as a Blob. DATA_LOSS if it is damaged.
absl::Status Decode(const Cell& cell, google::protobuf::MessageLite& message);

// A time as the tables hold it.
inline int64_t Micros(absl::Time time) { return absl::ToUnixMicros(time); }

}  // namespace kernseal
