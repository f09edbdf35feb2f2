#include "server/store/postgres_session.h"

#include <endian.h>
#include <libpq-fe.h>
#include <poll.h>

#include "absl/strings/str_replace.h"

namespace kernseal {
namespace {

// By the alternatives of Value.
constexpr Oid kTypes[] = {20, 25, 17};
constexpr Oid kBool = 16;
constexpr Oid kInt4 = 23;
constexpr int kBinary = 1;

// Every query has an index. A plan that was made while the queue was empty would go on reading the
// whole table.
constexpr char kSettings[] =
    "SET client_min_messages = error; SET enable_seqscan = off; SET enable_bitmapscan = off; SET "
    "jit = off;"
    "SET statement_timeout = '30s'; SET idle_in_transaction_session_timeout = '15s';"
    "SET default_transaction_isolation = 'read committed';"
    "SELECT set_config('synchronous_commit', 'on', false) WHERE "
    "current_setting('synchronous_commit') = 'off'";

std::string InDialect(const std::string& sql) {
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

}  // namespace

absl::StatusOr<std::unique_ptr<PostgresSession>> PostgresSession::Connect(
    const std::string& connection) {
  // libpq would quote a string that it cannot parse, with any password in it.
  PQconninfoOption* const parsed = PQconninfoParse(connection.c_str(), nullptr);
  if (parsed == nullptr)
    return Invalid(
        "the database must be a PostgreSQL connection string, such as postgresql://HOST/NAME");
  PQconninfoFree(parsed);
  // The operator's string comes last, so that it can change the others.
  const char* const keys[] = {"connect_timeout",
                              "keepalives_idle",
                              "tcp_user_timeout",
                              "fallback_application_name",
                              "dbname",
                              "client_encoding",
                              nullptr};
  const char* const values[] = {"5",    "10",   "20000", "kernseal", connection.c_str(),
                                "UTF8", nullptr};
  std::unique_ptr<PostgresSession> session(new PostgresSession(PQconnectdbParams(keys, values, 1)));
  if (!session->connected())
    return absl::UnavailableError("the store cannot be reached: " +
                                  FirstLine(PQerrorMessage(session->connection_)));
  PQsetNoticeProcessor(session->connection_, [](void*, const char*) {}, nullptr);
  RETURN_IF_ERROR(session->Script(kSettings));
  return session;
}

PostgresSession::~PostgresSession() { PQfinish(connection_); }

bool PostgresSession::connected() const { return PQstatus(connection_) == CONNECTION_OK; }

absl::StatusOr<Rows> PostgresSession::Take(pg_result* result) const {
  const std::unique_ptr<PGresult, decltype(&PQclear)> owner(result, PQclear);
  if (const ExecStatusType status = PQresultStatus(result);
      status != PGRES_COMMAND_OK && status != PGRES_TUPLES_OK) {
    const std::string state = FirstLine(PQresultErrorField(result, PG_DIAG_SQLSTATE));
    const std::string message = "the store: " + FirstLine(PQerrorMessage(connection_));
    if (state == "53100") return absl::ResourceExhaustedError("the store's disk is full");
    if (state == "23505" || state.starts_with("40")) return absl::AbortedError(message);
    // Classes 08, 53 and 57 are of connections, resources and the operator. 25006 is a standby.
    const bool passing = !connected() || state.empty() || state.starts_with("08") ||
                         state.starts_with("53") || state.starts_with("57") || state == "25006";
    return passing ? absl::UnavailableError(message) : absl::InternalError(message);
  }
  Rows rows(PQntuples(result), Row(PQnfields(result)));
  for (int r = 0; r < std::ssize(rows); ++r) {
    for (int c = 0; c < PQnfields(result); ++c) {
      std::string bytes(PQgetvalue(result, r, c), PQgetlength(result, r, c));
      if (const Oid type = PQftype(result, c);
          type != kTypes[0] && type != kInt4 && type != kBool) {
        rows[r][c].bytes = std::move(bytes);
        continue;
      }
      uint64_t value = !bytes.empty() && bytes[0] < 0 ? UINT64_MAX : 0;
      for (const char byte : bytes) value = value << 8 | static_cast<uint8_t>(byte);
      rows[r][c].integer = static_cast<int64_t>(value);
    }
  }
  return rows;
}

absl::Status PostgresSession::Script(const std::string& sql) {
  return Take(PQexec(connection_, InDialect(sql).c_str())).status();
}

absl::StatusOr<Rows> PostgresSession::Query(const std::string& sql,
                                            const std::vector<Value>& values) {
  RETURN_IF_ERROR(CheckValues(values));
  const int count = static_cast<int>(values.size());
  std::vector<Oid> types;
  std::vector<uint64_t> integers(count);
  std::vector<const char*> data;
  std::vector<int> lengths;
  for (int i = 0; i < count; ++i) {
    absl::string_view bytes(reinterpret_cast<const char*>(&integers[i]), sizeof(uint64_t));
    if (const auto* integer = std::get_if<int64_t>(&values[i])) integers[i] = htobe64(*integer);
    if (const auto* text = std::get_if<std::string>(&values[i])) bytes = *text;
    if (const auto* blob = std::get_if<Blob>(&values[i])) bytes = blob->bytes;
    types.push_back(kTypes[values[i].index()]);
    data.push_back(bytes.data());
    lengths.push_back(static_cast<int>(bytes.size()));
  }
  if (!prepared_.contains(sql)) {
    const std::string name = absl::StrCat("s", prepared_.size());
    RETURN_IF_ERROR(
        Take(PQprepare(connection_, name.c_str(), InDialect(sql).c_str(), count, types.data()))
            .status());
    prepared_[sql] = name;
  }
  const std::vector<int> formats(count, kBinary);
  return Take(PQexecPrepared(connection_, prepared_[sql].c_str(), count, data.data(),
                             lengths.data(), formats.data(), kBinary));
}

absl::StatusOr<std::vector<std::string>> PostgresSession::Notifications(absl::Duration limit) {
  pollfd socket{.fd = PQsocket(connection_), .events = POLLIN};
  poll(&socket, 1, static_cast<int>(absl::ToInt64Milliseconds(limit)));
  if (PQconsumeInput(connection_) == 0) return absl::UnavailableError("the store has gone");
  std::vector<std::string> payloads;
  while (PGnotify* const notification = PQnotifies(connection_)) {
    payloads.emplace_back(notification->extra);
    PQfreemem(notification);
  }
  return payloads;
}

}  // namespace kernseal
