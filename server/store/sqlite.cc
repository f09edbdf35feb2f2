#include <sqlite3.h>

#include <map>
#include <mutex>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_replace.h"
#include "server/store/database.h"

namespace kernseal {
namespace {

// A transaction holds the whole database, so no row needs a lock.
std::string InDialect(const std::string& sql) {
  return absl::StrReplaceAll(sql, {{"$", "?"},
                                   {"{serial}", "INTEGER PRIMARY KEY AUTOINCREMENT"},
                                   {"{blob}", "BLOB"},
                                   {"{greatest}", "max"},
                                   {"{lock}", ""},
                                   {"{skip}", ""}});
}

int Bind(sqlite3_stmt* statement, int index, const Value& value) {
  if (const auto* integer = std::get_if<int64_t>(&value))
    return sqlite3_bind_int64(statement, index, *integer);
  if (const auto* text = std::get_if<std::string>(&value))
    return sqlite3_bind_text64(statement, index, text->data(), text->size(), SQLITE_STATIC,
                               SQLITE_UTF8);
  const std::string& bytes = std::get<Blob>(value).bytes;
  return sqlite3_bind_blob64(statement, index, bytes.data(), bytes.size(), SQLITE_STATIC);
}

class SqliteSession : public Session {
 public:
  absl::Status Open(const std::string& path) {
    sqlite3* connection = nullptr;
    const int result = sqlite3_open(path.c_str(), &connection);
    connection_.reset(connection);
    if (result != SQLITE_OK) return Error();
    sqlite3_busy_timeout(connection, 5000);
    return Script("PRAGMA journal_mode = WAL; PRAGMA foreign_keys = ON");
  }

  absl::Status Script(const std::string& sql) override {
    const int result =
        sqlite3_exec(connection_.get(), InDialect(sql).c_str(), nullptr, nullptr, nullptr);
    return result == SQLITE_OK ? absl::OkStatus() : Error();
  }

  absl::StatusOr<Rows> Query(const std::string& sql, const std::vector<Value>& values) override {
    RETURN_IF_ERROR(CheckValues(values));
    ASSIGN_OR_RETURN(sqlite3_stmt* const statement, Prepared(sql));
    const absl::Cleanup reset = [statement] { sqlite3_reset(statement); };
    for (int i = 0; i < std::min<int>(std::ssize(values), sqlite3_bind_parameter_count(statement));
         ++i) {
      if (Bind(statement, i + 1, values[i]) != SQLITE_OK) return Error();
    }
    Rows rows;
    int result = 0;
    while ((result = sqlite3_step(statement)) == SQLITE_ROW) {
      Row& row = rows.emplace_back(sqlite3_column_count(statement));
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

 private:
  struct Close {
    void operator()(sqlite3* connection) const { sqlite3_close(connection); }
    void operator()(sqlite3_stmt* statement) const { sqlite3_finalize(statement); }
  };

  absl::StatusOr<sqlite3_stmt*> Prepared(const std::string& sql) {
    std::unique_ptr<sqlite3_stmt, Close>& kept = statements_[sql];
    sqlite3_stmt* statement = kept.get();
    if (statement != nullptr) return statement;
    if (sqlite3_prepare_v2(connection_.get(), InDialect(sql).c_str(), -1, &statement, nullptr) !=
        SQLITE_OK)
      return Error();
    kept.reset(statement);
    return statement;
  }

  absl::Status Error() const {
    const int code = sqlite3_errcode(connection_.get());
    if (code == SQLITE_FULL) return absl::ResourceExhaustedError("the store's disk is full");
    // A quota, or a limit on the size of files, shows only as this.
    if (sqlite3_extended_errcode(connection_.get()) == SQLITE_IOERR_WRITE)
      return absl::ResourceExhaustedError(
          "the store cannot be written: its disk is full, or failing");
    return {code == SQLITE_BUSY ? absl::StatusCode::kUnavailable : absl::StatusCode::kInternal,
            absl::StrCat("the store: ", sqlite3_errmsg(connection_.get()))};
  }

  std::unique_ptr<sqlite3, Close> connection_;
  std::map<std::string, std::unique_ptr<sqlite3_stmt, Close>> statements_;
};

class Sqlite : public Database {
 public:
  absl::Status Open(const std::string& path) { return session_.Open(path); }

  absl::StatusOr<Rows> Read(const std::string& sql, const std::vector<Value>& values) override {
    const std::scoped_lock lock(mutex_);
    return session_.Query(sql, values);
  }

  absl::Status Change(Durability durability, const Work& work) override {
    const std::scoped_lock lock(mutex_);
    RETURN_IF_ERROR(session_.Script(durability == Durability::kSynced
                                        ? "PRAGMA synchronous = FULL; BEGIN IMMEDIATE"
                                        : "PRAGMA synchronous = NORMAL; BEGIN IMMEDIATE"));
    absl::Status status = work(session_);
    if (status.ok()) status = session_.Script("COMMIT");
    if (!status.ok()) session_.Script("ROLLBACK").IgnoreError();
    for (const std::string& topic : session_.TakeTopics()) signals().Raise(topic);
    return status;
  }

  absl::Status ChangeSchema(const Work& work) override { return Change(Durability::kSynced, work); }

 private:
  std::mutex mutex_;
  SqliteSession session_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Database>> OpenSqlite(const std::string& path) {
  auto database = std::make_unique<Sqlite>();
  RETURN_IF_ERROR(WithContext(database->Open(path), path));
  return database;
}

}  // namespace kernseal
