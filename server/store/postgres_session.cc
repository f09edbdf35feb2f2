#include "server/store/postgres_session.h"

#include <endian.h>
#include <libpq-fe.h>
#include <poll.h>

#include <cstdint>
#include <utility>

#include "absl/strings/str_replace.h"

namespace kernseal {
namespace {

// PostgreSQL's numbers for its types.
constexpr Oid kBoolType = 16;
constexpr Oid kByteaType = 17;
constexpr Oid kInt8Type = 20;
constexpr Oid kInt4Type = 23;
constexpr Oid kTextType = 25;

// Values and results travel as bytes, not as their spelling in SQL.
constexpr int kBinaryFormat = 1;

// SQLSTATE codes. The first two characters of a code are its class.
constexpr char kDiskFull[] = "53100";
constexpr char kUniqueViolation[] = "23505";
constexpr char kReadOnly[] = "25006";  // As a standby is.
constexpr char kConnectionClass[] = "08";
constexpr char kRollbackClass[] = "40";
constexpr char kResourcesClass[] = "53";
constexpr char kOperatorClass[] = "57";

constexpr char kSettings[] =
    "SET client_min_messages = error; "
    // Every query has an index. A query plan that was made while the queue was empty would go on
    // reading the whole table.
    "SET enable_seqscan = off; "
    "SET enable_bitmapscan = off; "
    "SET jit = off;"
    "SET statement_timeout = '30s'; "
    "SET idle_in_transaction_session_timeout = '15s';"
    "SET default_transaction_isolation = 'read committed';"
    // A synced change must reach the disk. Any other setting that the operator chose stays.
    "SELECT set_config('synchronous_commit', 'on', false) "
    "WHERE current_setting('synchronous_commit') = 'off'";

std::string InPostgresDialect(const std::string& sql) {
  return absl::StrReplaceAll(sql, {{"{serial}", "BIGINT GENERATED ALWAYS AS IDENTITY PRIMARY KEY"},
                                   {"{blob}", "BYTEA"},
                                   {"{greatest}", "greatest"},
                                   {"{lock}", "FOR UPDATE"},
                                   {"{skip}", "FOR UPDATE SKIP LOCKED"}});
}

std::string FirstLine(const char* message) {
  const std::string text = message != nullptr ? message : "";
  return text.substr(0, text.find('\n'));
}

// libpq would quote a string that it cannot parse, with any password in it.
absl::Status CheckConnectionString(const std::string& connection) {
  PQconninfoOption* const parsed = PQconninfoParse(connection.c_str(), nullptr);
  if (parsed == nullptr) {
    return Invalid(
        "the database must be a PostgreSQL connection string, such as postgresql://HOST/NAME");
  }

  PQconninfoFree(parsed);
  return absl::OkStatus();
}

// The caller owns the connection, even one that has failed.
PGconn* OpenConnection(const std::string& connection) {
  // A later option wins, so the operator's string can change all but the encoding.
  const std::pair<const char*, const char*> options[] = {
      {"connect_timeout", "5"},       // Seconds.
      {"keepalives_idle", "10"},      // Seconds.
      {"tcp_user_timeout", "20000"},  // Milliseconds.
      {"fallback_application_name", "kernseal"},
      {"dbname", connection.c_str()},
      {"client_encoding", "UTF8"},
  };

  std::vector<const char*> keys;
  std::vector<const char*> values;
  for (const auto& [key, value] : options) {
    keys.push_back(key);
    values.push_back(value);
  }
  keys.push_back(nullptr);
  values.push_back(nullptr);

  return PQconnectdbParams(keys.data(), values.data(), /*expand_dbname=*/1);
}

// A statement's values, as the arrays that libpq takes. The values must outlive it.
struct Parameters {
  explicit Parameters(const std::vector<Value>& values) : big_endian_integers(values.size()) {
    for (size_t i = 0; i < values.size(); ++i) {
      const Value& value = values[i];

      if (const auto* integer = std::get_if<int64_t>(&value)) {
        uint64_t& big_endian = big_endian_integers[i];
        big_endian = htobe64(*integer);
        Add(kInt8Type, reinterpret_cast<const char*>(&big_endian), sizeof(big_endian));
      } else if (const auto* text = std::get_if<std::string>(&value)) {
        Add(kTextType, text->data(), text->size());
      } else {
        const std::string& bytes = std::get<Blob>(value).bytes;
        Add(kByteaType, bytes.data(), bytes.size());
      }
    }
  }
  Parameters(const Parameters&) = delete;

  void Add(Oid type, const char* bytes, size_t length) {
    types.push_back(type);
    pointers.push_back(bytes);
    lengths.push_back(static_cast<int>(length));
    formats.push_back(kBinaryFormat);
  }

  // `pointers` point into this, so it has its full size from the start.
  std::vector<uint64_t> big_endian_integers;
  std::vector<Oid> types;
  std::vector<const char*> pointers;
  std::vector<int> lengths;
  std::vector<int> formats;
};

PGresult* Prepare(PGconn* connection, const std::string& name, const std::string& sql,
                  const Parameters& parameters) {
  const std::string text = InPostgresDialect(sql);
  const int count = static_cast<int>(parameters.types.size());
  return PQprepare(connection, name.c_str(), text.c_str(), count, parameters.types.data());
}

PGresult* Execute(PGconn* connection, const std::string& name, const Parameters& parameters) {
  const int count = static_cast<int>(parameters.types.size());
  return PQexecPrepared(connection, name.c_str(), count, parameters.pointers.data(),
                        parameters.lengths.data(), parameters.formats.data(), kBinaryFormat);
}

// Reads a signed integer of up to 8 bytes. No bytes, as for a NULL, give 0.
int64_t FromBigEndian(const std::string& bytes) {
  const bool negative = !bytes.empty() && bytes[0] < 0;
  uint64_t value = negative ? UINT64_MAX : 0;
  for (const char byte : bytes) value = value << 8 | static_cast<uint8_t>(byte);
  return static_cast<int64_t>(value);
}

Cell ReadCell(const PGresult* result, int row, int column) {
  std::string bytes(PQgetvalue(result, row, column), PQgetlength(result, row, column));

  const Oid type = PQftype(result, column);
  const bool is_integer = type == kInt8Type || type == kInt4Type || type == kBoolType;
  if (is_integer) return {.integer = FromBigEndian(bytes)};
  return {.bytes = std::move(bytes)};
}

Rows ReadRows(const PGresult* result) {
  const int row_count = PQntuples(result);
  const int column_count = PQnfields(result);

  Rows rows(row_count, Row(column_count));
  for (int row = 0; row < row_count; ++row) {
    for (int column = 0; column < column_count; ++column) {
      rows[row][column] = ReadCell(result, row, column);
    }
  }
  return rows;
}

// Whether an error with this SQLSTATE is no fault of the statement, and may pass.
bool IsTransient(const std::string& state) {
  // Only libpq's own errors have no code.
  if (state.empty()) return true;
  return state.starts_with(kConnectionClass) || state.starts_with(kResourcesClass) ||
         state.starts_with(kOperatorClass) || state == kReadOnly;
}

}  // namespace

absl::StatusOr<std::unique_ptr<PostgresSession>> PostgresSession::Connect(
    const std::string& connection) {
  RETURN_IF_ERROR(CheckConnectionString(connection));

  std::unique_ptr<PostgresSession> session(new PostgresSession(OpenConnection(connection)));
  if (!session->connected()) {
    const std::string reason = FirstLine(PQerrorMessage(session->connection_));
    return absl::UnavailableError("the store cannot be reached: " + reason);
  }

  // libpq would print notices on standard error, among the lines of the log.
  const PQnoticeProcessor ignore_notice = [](void*, const char*) {};
  PQsetNoticeProcessor(session->connection_, ignore_notice, nullptr);

  RETURN_IF_ERROR(session->Script(kSettings));
  return session;
}

PostgresSession::~PostgresSession() { PQfinish(connection_); }

bool PostgresSession::connected() const { return PQstatus(connection_) == CONNECTION_OK; }

absl::Status PostgresSession::ErrorOf(const pg_result* result) const {
  const std::string state = FirstLine(PQresultErrorField(result, PG_DIAG_SQLSTATE));
  if (state == kDiskFull) return absl::ResourceExhaustedError("the store's disk is full");

  const std::string message = "the store: " + FirstLine(PQerrorMessage(connection_));
  const bool met_another = state == kUniqueViolation || state.starts_with(kRollbackClass);
  if (met_another) return absl::AbortedError(message);
  if (!connected() || IsTransient(state)) return absl::UnavailableError(message);
  return absl::InternalError(message);
}

absl::StatusOr<Rows> PostgresSession::TakeRows(pg_result* result) const {
  const std::unique_ptr<PGresult, decltype(&PQclear)> owner(result, PQclear);

  const ExecStatusType status = PQresultStatus(result);
  if (status != PGRES_COMMAND_OK && status != PGRES_TUPLES_OK) return ErrorOf(result);
  return ReadRows(result);
}

absl::Status PostgresSession::Script(const std::string& sql) {
  const std::string text = InPostgresDialect(sql);
  return TakeRows(PQexec(connection_, text.c_str())).status();
}

absl::StatusOr<Rows> PostgresSession::Query(const std::string& sql,
                                            const std::vector<Value>& values) {
  RETURN_IF_ERROR(CheckValues(values));
  const Parameters parameters(values);

  if (!prepared_.contains(sql)) {
    const std::string name = absl::StrCat("s", prepared_.size());
    PGresult* const result = Prepare(connection_, name, sql, parameters);
    RETURN_IF_ERROR(TakeRows(result).status());
    prepared_[sql] = name;
  }

  return TakeRows(Execute(connection_, prepared_[sql], parameters));
}

absl::StatusOr<std::vector<std::string>> PostgresSession::Notifications(absl::Duration limit) {
  const int limit_ms = static_cast<int>(absl::ToInt64Milliseconds(limit));
  pollfd socket{.fd = PQsocket(connection_), .events = POLLIN};
  poll(&socket, 1, limit_ms);
  if (PQconsumeInput(connection_) == 0) return absl::UnavailableError("the store has gone");

  std::vector<std::string> payloads;
  while (PGnotify* const notification = PQnotifies(connection_)) {
    payloads.emplace_back(notification->extra);
    PQfreemem(notification);
  }
  return payloads;
}

}  // namespace kernseal
