// A Session on PostgreSQL, through libpq.
#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "absl/time/time.h"
#include "server/store/database.h"

struct pg_conn;
struct pg_result;

namespace kernseal {

// Owns one connection, and never connects again once that is lost. Not thread-safe.
//
// It fails as Database does, and also with ABORTED. That means that the transaction met another,
// and may succeed if it is run again.
class PostgresSession : public Session {
 public:
  // Takes a libpq connection string. INVALID_ARGUMENT if it is not one, and UNAVAILABLE if
  // PostgreSQL cannot be reached or refuses the connection.
  static absl::StatusOr<std::unique_ptr<PostgresSession>> Connect(const std::string& connection);

  PostgresSession(const PostgresSession&) = delete;
  ~PostgresSession() override;

  absl::Status Script(const std::string& sql) override;
  absl::StatusOr<Rows> Query(const std::string& sql, const std::vector<Value>& values) override;

  // The payloads of the notifications that have come, or that come within the limit. The session
  // must have run LISTEN.
  absl::StatusOr<std::vector<std::string>> Notifications(absl::Duration limit);

  // As of the last call. It does not ask PostgreSQL.
  bool connected() const;

 private:
  explicit PostgresSession(pg_conn* connection) : connection_(connection) {}

  // Gives the result's rows or its error, and frees it. A null result is an error.
  absl::StatusOr<Rows> TakeRows(pg_result* result) const;
  absl::Status ErrorOf(const pg_result* result) const;

  pg_conn* connection_;
  // The names of prepared statements, by their SQL.
  std::map<std::string, std::string> prepared_;
};

}  // namespace kernseal
