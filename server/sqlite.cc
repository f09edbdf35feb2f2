#include "server/sqlite.h"

#include <sqlite3.h>

namespace kernseal {
namespace {

int Bind(sqlite3_stmt* statement, int index, const Database::Value& value) {
  if (const auto* integer = std::get_if<int64_t>(&value)) return sqlite3_bind_int64(statement, index, *integer);
  if (const auto* text = std::get_if<std::string>(&value)) {
    return sqlite3_bind_text64(statement, index, text->data(), text->size(), SQLITE_STATIC, SQLITE_UTF8);
  }
  const std::string& bytes = std::get<Database::Blob>(value).bytes;
  return sqlite3_bind_blob64(statement, index, bytes.data(), bytes.size(), SQLITE_STATIC);
}

}  // namespace

absl::StatusOr<Database> Database::Open(const std::string& path) {
  sqlite3* connection = nullptr;
  const int result = sqlite3_open(path.c_str(), &connection);
  Database database;
  database.connection_.reset(connection, sqlite3_close);
  if (result != SQLITE_OK) return database.Error();
  sqlite3_busy_timeout(connection, 5000);
  return database;
}

absl::Status Database::Error() const {
  const bool full = sqlite3_errcode(connection_.get()) == SQLITE_FULL;
  return {full ? absl::StatusCode::kResourceExhausted : absl::StatusCode::kInternal,
          absl::StrCat("the store: ", sqlite3_errmsg(connection_.get()))};
}

absl::Status Database::Script(const std::string& sql) {
  return sqlite3_exec(connection_.get(), sql.c_str(), nullptr, nullptr, nullptr) == SQLITE_OK ? absl::OkStatus()
                                                                                              : Error();
}

absl::StatusOr<Database::Rows> Database::Query(const char* sql, const std::vector<Value>& values) {
  sqlite3_stmt* statement = nullptr;
  if (sqlite3_prepare_v2(connection_.get(), sql, -1, &statement, nullptr) != SQLITE_OK) return Error();
  const std::unique_ptr<sqlite3_stmt, decltype(&sqlite3_finalize)> owner(statement, sqlite3_finalize);
  for (size_t i = 0; i < values.size(); ++i) {
    if (Bind(statement, static_cast<int>(i + 1), values[i]) != SQLITE_OK) return Error();
  }
  Rows rows;
  int result = 0;
  while ((result = sqlite3_step(statement)) == SQLITE_ROW) {
    std::vector<Cell>& row = rows.emplace_back(sqlite3_column_count(statement));
    for (int i = 0; i < std::ssize(row); ++i) {
      if (sqlite3_column_type(statement, i) == SQLITE_INTEGER) {
        row[i].integer = sqlite3_column_int64(statement, i);
      } else if (const void* bytes = sqlite3_column_blob(statement, i)) {
        row[i].bytes.assign(static_cast<const char*>(bytes), sqlite3_column_bytes(statement, i));
      }
    }
  }
  if (result != SQLITE_DONE) return Error();
  return rows;
}

absl::Status Database::Transaction(const std::function<absl::Status()>& work) {
  RETURN_IF_ERROR(Script("BEGIN IMMEDIATE"));
  absl::Status status = work();
  if (status.ok()) status = Script("COMMIT");
  if (!status.ok()) Script("ROLLBACK").IgnoreError();
  return status;
}

}  // namespace kernseal
