#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "server/store/database.h"

struct pg_conn;
struct pg_result;

namespace kernseal {

// One libpq connection. ABORTED means that the transaction met another, and may succeed if it is
// run again.
class PostgresSession : public Session {
 public:
  static absl::StatusOr<std::unique_ptr<PostgresSession>> Connect(const std::string& connection);
  PostgresSession(const PostgresSession&) = delete;
  ~PostgresSession() override;

  absl::Status Script(const std::string& sql) override;
  absl::StatusOr<Rows> Query(const std::string& sql, const std::vector<Value>& values) override;

  // The payloads of the notifications that have come, or that come within the limit.
  absl::StatusOr<std::vector<std::string>> Notifications(absl::Duration limit);
  bool connected() const;

 private:
  explicit PostgresSession(pg_conn* connection) : connection_(connection) {}
  // Frees the result.
  absl::StatusOr<Rows> Take(pg_result* result) const;

  pg_conn* connection_;
  // The names of prepared statements, by their SQL.
  std::map<std::string, std::string> prepared_;
};

}  // namespace kernseal
