// The Database of one machine: a single SQLite connection, on which calls take turns.

#include <sqlite3.h>
#include <sys/stat.h>

#include <algorithm>
#include <map>
#include <mutex>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_replace.h"
#include "base/limits.h"
#include "server/store/database.h"

namespace kernseal {
namespace {

// A transaction holds the whole database, so no row needs a lock.
std::string InSqliteDialect(const std::string& sql) {
  return absl::StrReplaceAll(sql, {{"$", "?"},
                                   {"{serial}", "INTEGER PRIMARY KEY AUTOINCREMENT"},
                                   {"{blob}", "BLOB"},
                                   {"{greatest}", "max"},
                                   {"{lock}", ""},
                                   {"{skip}", ""}});
}

const char* BeginInSqlite(Durability durability) {
  if (durability == Durability::kSynced) return "PRAGMA synchronous = FULL; BEGIN IMMEDIATE";
  return "PRAGMA synchronous = NORMAL; BEGIN IMMEDIATE";
}

// Gives SQLite's result code. The value is not copied, so it must last while the statement runs.
int Bind(sqlite3_stmt* statement, int index, const Value& value) {
  if (const auto* integer = std::get_if<int64_t>(&value)) {
    return sqlite3_bind_int64(statement, index, *integer);
  }

  if (const auto* text = std::get_if<std::string>(&value)) {
    return sqlite3_bind_text64(statement, index, text->data(), text->size(), SQLITE_STATIC,
                               SQLITE_UTF8);
  }

  const std::string& bytes = std::get<Blob>(value).bytes;
  return sqlite3_bind_blob64(statement, index, bytes.data(), bytes.size(), SQLITE_STATIC);
}

// The row at which the statement stands.
Row ReadRow(sqlite3_stmt* statement) {
  const int column_count = sqlite3_column_count(statement);
  Row row(column_count);

  for (int column = 0; column < column_count; ++column) {
    Cell& cell = row[column];
    if (sqlite3_column_type(statement, column) == SQLITE_INTEGER) {
      cell.integer = sqlite3_column_int64(statement, column);
      continue;
    }

    const auto* bytes = static_cast<const char*>(sqlite3_column_blob(statement, column));
    if (bytes != nullptr) cell.bytes.assign(bytes, sqlite3_column_bytes(statement, column));
  }
  return row;
}

class SqliteSession : public Session {
 public:
  absl::Status Open(const std::string& path) {
    sqlite3* connection = nullptr;
    const int result = sqlite3_open(path.c_str(), &connection);
    // Even a failure gives a connection, which holds the error and must be closed.
    connection_.reset(connection);
    if (result != SQLITE_OK) return LastError();

    sqlite3_busy_timeout(connection, limits::kBusyTimeoutMs);
    return Script("PRAGMA journal_mode = WAL; PRAGMA foreign_keys = ON");
  }

  absl::Status Script(const std::string& sql) override {
    const std::string text = InSqliteDialect(sql);
    const int result = sqlite3_exec(connection_.get(), text.c_str(), nullptr, nullptr, nullptr);
    return result == SQLITE_OK ? absl::OkStatus() : LastError();
  }

  absl::StatusOr<Rows> Query(const std::string& sql, const std::vector<Value>& values) override {
    RETURN_IF_ERROR(CheckValues(values));
    ASSIGN_OR_RETURN(sqlite3_stmt* const statement, Prepared(sql));
    const absl::Cleanup reset = [statement] { sqlite3_reset(statement); };

    // SQLite would refuse a value beyond the last that the statement uses.
    const int parameter_count = sqlite3_bind_parameter_count(statement);
    const int bound_count = std::min<int>(std::ssize(values), parameter_count);
    for (int i = 0; i < bound_count; ++i) {
      if (Bind(statement, i + 1, values[i]) != SQLITE_OK) return LastError();
    }

    Rows rows;
    int result = sqlite3_step(statement);
    while (result == SQLITE_ROW) {
      rows.push_back(ReadRow(statement));
      result = sqlite3_step(statement);
    }
    if (result != SQLITE_DONE) return LastError();
    return rows;
  }

 private:
  struct Close {
    void operator()(sqlite3* connection) const { sqlite3_close(connection); }
    void operator()(sqlite3_stmt* statement) const { sqlite3_finalize(statement); }
  };

  // Prepares the statement on its first use. The session keeps it.
  absl::StatusOr<sqlite3_stmt*> Prepared(const std::string& sql) {
    std::unique_ptr<sqlite3_stmt, Close>& kept = statements_[sql];
    if (kept != nullptr) return kept.get();

    const std::string text = InSqliteDialect(sql);
    sqlite3_stmt* statement = nullptr;
    const int result = sqlite3_prepare_v2(connection_.get(), text.c_str(), -1, &statement, nullptr);
    if (result != SQLITE_OK) return LastError();

    kept.reset(statement);
    return statement;
  }

  absl::Status LastError() const {
    sqlite3* const connection = connection_.get();
    const int code = sqlite3_errcode(connection);
    if (code == SQLITE_FULL) return absl::ResourceExhaustedError("the store's disk is full");

    // A quota, or a limit on the size of files, shows only as this.
    if (sqlite3_extended_errcode(connection) == SQLITE_IOERR_WRITE) {
      return absl::ResourceExhaustedError(
          "the store cannot be written: its disk is full, or failing");
    }

    const std::string message = absl::StrCat("the store: ", sqlite3_errmsg(connection));
    return code == SQLITE_BUSY ? absl::UnavailableError(message) : absl::InternalError(message);
  }

  std::unique_ptr<sqlite3, Close> connection_;
  // By their SQL. They come after the connection, which cannot close until they are gone.
  std::map<std::string, std::unique_ptr<sqlite3_stmt, Close>> statements_;
};

// Which file is at the path, or 0 if there is none or it is empty.
ino_t FileAt(const std::string& path, bool may_be_empty) {
  struct stat status{};
  const bool exists = stat(path.c_str(), &status) == 0;
  return exists && (may_be_empty || status.st_size > 0) ? status.st_ino : 0;
}

class Sqlite : public Database {
 public:
  absl::Status Open(const std::string& path) {
    RETURN_IF_ERROR(session_.Open(path));

    // The first read makes the log.
    RETURN_IF_ERROR(session_.Run("SELECT count(*) FROM sqlite_master"));
    path_ = path;
    files_ = Files();
    return absl::OkStatus();
  }

  absl::StatusOr<Rows> Read(const std::string& sql, const std::vector<Value>& values) override {
    const std::scoped_lock lock(mutex_);
    return session_.Query(sql, values);
  }

  absl::Status Change(Durability durability, const Work& work) override {
    const std::scoped_lock lock(mutex_);
    RETURN_IF_ERROR(session_.Script(BeginInSqlite(durability)));

    absl::Status status = work(session_);
    if (status.ok()) status = CheckFilesAreThere();
    if (status.ok()) status = session_.Script("COMMIT");
    if (!status.ok()) session_.Script("ROLLBACK").IgnoreError();

    for (const std::string& topic : session_.TakeTopics()) signals().Raise(topic);
    return status;
  }

  absl::Status ChangeSchema(const Work& work) override { return Change(Durability::kSynced, work); }

 private:
  // The store's and its log's.
  std::pair<ino_t, ino_t> Files() const {
    return {FileAt(path_, /*may_be_empty=*/false), FileAt(path_ + "-wal", /*may_be_empty=*/true)};
  }

  // SQLite would go on writing to a deleted file, and all of that would be lost with the process.
  absl::Status CheckFilesAreThere() const {
    if (Files() == files_) return absl::OkStatus();
    return absl::UnavailableError(
        "the store's file has been deleted, emptied or replaced, so nothing more can be kept. Stop "
        "the server, and restore it from a backup");
  }

  std::mutex mutex_;
  SqliteSession session_;
  std::string path_;
  std::pair<ino_t, ino_t> files_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Database>> OpenSqlite(const std::string& path) {
  auto database = std::make_unique<Sqlite>();
  RETURN_IF_ERROR(WithContext(database->Open(path), path));
  return database;
}

}  // namespace kernseal
