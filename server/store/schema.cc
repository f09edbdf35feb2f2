// The tables. docs/operating.md says what each is for.

#include <google/protobuf/message_lite.h>

#include <algorithm>
#include <array>

#include "server/store/database.h"

namespace kernseal {
namespace {

// Entry i takes a store from version i to i + 1. A released entry is never edited.
constexpr std::array kMigrations = {R"sql(
  CREATE TABLE evaluations (
    sequence {serial},
    id TEXT NOT NULL UNIQUE,
    problem TEXT NOT NULL,
    submitter TEXT NOT NULL,
    request_id TEXT,
    created_us BIGINT NOT NULL,
    state BIGINT NOT NULL,  -- kernseal.v1.State. One that is running stays queued here: its jobs tell.
    outcome BIGINT NOT NULL DEFAULT 0,
    verdict {blob} NOT NULL,  -- Until the end, only what the server will add to the measurements.
    receipt TEXT,
    UNIQUE (submitter, request_id));
  CREATE INDEX evaluations_by_problem ON evaluations (problem, sequence);
  CREATE INDEX evaluations_by_submitter ON evaluations (submitter, sequence);
  CREATE INDEX evaluations_by_both ON evaluations (submitter, problem, sequence);
  CREATE TABLE submissions (evaluation TEXT PRIMARY KEY REFERENCES evaluations (id), body {blob} NOT NULL);

  -- One for each card of an evaluation, until that ends. An empty model, software or wanted card means any.
  CREATE TABLE jobs (
    sequence {serial},
    evaluation TEXT NOT NULL,
    submitter TEXT NOT NULL,
    digest TEXT NOT NULL,
    model TEXT NOT NULL,
    software TEXT NOT NULL,
    wanted_card TEXT NOT NULL,
    thorough BIGINT NOT NULL,
    state TEXT NOT NULL DEFAULT 'queued',  -- queued, leased or ended
    attempts BIGINT NOT NULL DEFAULT 0,
    strikes BIGINT NOT NULL DEFAULT 0,
    worker TEXT,
    card TEXT,
    lease TEXT UNIQUE,
    leased_us BIGINT,
    until_us BIGINT,
    progress TEXT,
    measurement {blob},
    UNIQUE (evaluation, card));
  CREATE INDEX queued_jobs ON jobs (submitter, sequence) WHERE state = 'queued';
  CREATE INDEX leased_jobs ON jobs (worker) WHERE state = 'leased';
  CREATE INDEX ended_jobs ON jobs (evaluation) WHERE state = 'ended';

  CREATE TABLE submitters (name TEXT PRIMARY KEY, pending BIGINT NOT NULL, used_us BIGINT NOT NULL, due_us BIGINT NOT NULL);
  CREATE INDEX waiting_submitters ON submitters (used_us) WHERE pending > 0;
  CREATE TABLE workers (
    name TEXT PRIMARY KEY,
    model TEXT NOT NULL,
    card TEXT NOT NULL,
    software TEXT NOT NULL,
    registration {blob} NOT NULL,
    seen_us BIGINT NOT NULL,
    failure TEXT NOT NULL);
  CREATE TABLE tokens (
    id TEXT PRIMARY KEY,
    name TEXT NOT NULL,
    role TEXT NOT NULL,
    sha256 TEXT NOT NULL UNIQUE,
    created_us BIGINT NOT NULL,
    revoked BIGINT NOT NULL DEFAULT 0);
  CREATE TABLE signing_keys (id TEXT PRIMARY KEY);
  CREATE TABLE packs (problem TEXT NOT NULL, digest TEXT NOT NULL, body {blob} NOT NULL, PRIMARY KEY (problem, digest));
  CREATE TABLE pushed_problems (name TEXT PRIMARY KEY, digest TEXT NOT NULL, revision BIGINT NOT NULL);
)sql",
                                    R"sql(
  CREATE TABLE boards (
    name TEXT PRIMARY KEY,
    body {blob} NOT NULL,
    opens_us BIGINT NOT NULL,
    closes_us BIGINT NOT NULL,
    max_attempts BIGINT NOT NULL,
    events BIGINT NOT NULL DEFAULT 0,
    settled BIGINT NOT NULL DEFAULT 0);
  CREATE TABLE board_problems (problem TEXT NOT NULL, board TEXT NOT NULL REFERENCES boards, PRIMARY KEY (problem, board));
  CREATE TABLE board_events (board TEXT NOT NULL REFERENCES boards, position BIGINT NOT NULL, body {blob} NOT NULL,
    PRIMARY KEY (board, position));
  CREATE TABLE attempts (
    board TEXT NOT NULL REFERENCES boards,
    entrant TEXT NOT NULL,
    problem TEXT NOT NULL,
    number BIGINT NOT NULL,
    evaluation TEXT NOT NULL,
    PRIMARY KEY (board, entrant, problem, number));
)sql"};

}  // namespace

absl::Status Migrate(Database& database) {
  return database.ChangeSchema([&](Session& session) -> absl::Status {
    RETURN_IF_ERROR(
        session.Script("CREATE TABLE IF NOT EXISTS schema_versions (version BIGINT PRIMARY KEY)"));
    ASSIGN_OR_RETURN(const Rows rows, session.Query("SELECT max(version) FROM schema_versions"));
    const int64_t present = rows[0][0].integer;
    if (present < 0 || present > std::ssize(kMigrations))
      return Unmet("the store has version ", present, ", which needs a newer kernseal");
    for (int64_t i = present; i < std::ssize(kMigrations); ++i) {
      RETURN_IF_ERROR(session.Script(kMigrations[i]));
      RETURN_IF_ERROR(session.Run("INSERT INTO schema_versions VALUES ($1)", {i + 1}));
    }
    return absl::OkStatus();
  });
}

absl::Status CheckValues(const std::vector<Value>& values) {
  const auto has_nul = [](const Value& value) {
    return std::holds_alternative<std::string>(value) &&
           std::get<std::string>(value).find('\0') != std::string::npos;
  };
  return std::ranges::any_of(values, has_nul) ? Invalid("a name or an id holds a NUL character")
                                              : absl::OkStatus();
}

absl::Status Decode(const Cell& cell, google::protobuf::MessageLite& message) {
  return message.ParseFromString(cell.bytes)
             ? absl::OkStatus()
             : absl::DataLossError("the store holds a damaged record");
}

}  // namespace kernseal
