// The tables. docs/operating.md says what each is for.

#include <array>
#include <cstdint>

#include "server/store/database.h"

namespace kernseal {
namespace {

// A column whose name ends in _us holds microseconds. Of the less obvious columns:
//   jobs.attempts       its leases so far, but for those that a worker gave back in good order
//   jobs.strikes        how many lost workers it is blamed for
//   jobs.until_us       when its lease ends
//   jobs.progress       NULL until its worker first renews the lease
//   submitters.pending  their evaluations that have not ended
//   submitters.used_us  the GPU time that they have been charged
//   submitters.due_us   when their submissions so far would have ended, had they kept to the rate
constexpr char kServiceTables[] = R"sql(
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
)sql";

// boards.events counts the board's rows in board_events. boards.settled is 1 while it is known to
// have no runs to start.
constexpr char kBoardTables[] = R"sql(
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
)sql";

// As in Equipment.
constexpr char kEquipmentColumns[] = R"sql(
  ALTER TABLE jobs ADD COLUMN needed_features BIGINT NOT NULL DEFAULT 0;
  ALTER TABLE jobs ADD COLUMN needed_bytes BIGINT NOT NULL DEFAULT 0;
  ALTER TABLE workers ADD COLUMN features BIGINT NOT NULL DEFAULT 0;
  ALTER TABLE workers ADD COLUMN memory_bytes BIGINT NOT NULL DEFAULT 0;
)sql";

// A brought problem is served under its name, and is in no list.
constexpr char kBroughtProblems[] = R"sql(
  ALTER TABLE tokens ADD COLUMN may_bring_problems BIGINT NOT NULL DEFAULT 0;
  CREATE TABLE brought_problems (name TEXT PRIMARY KEY, digest TEXT NOT NULL);
)sql";

// evaluations.kept_bytes counts the sources and the feedback that pruning would free, and
// submitters.kept_bytes is the sum of those. `probes` is written only to see that the store can be.
constexpr char kPruning[] = R"sql(
  ALTER TABLE evaluations ADD COLUMN kept_bytes BIGINT NOT NULL DEFAULT 0;
  ALTER TABLE submitters ADD COLUMN kept_bytes BIGINT NOT NULL DEFAULT 0;
  ALTER TABLE evaluations ADD COLUMN pruned BIGINT NOT NULL DEFAULT 0;
  UPDATE evaluations SET kept_bytes = coalesce((SELECT length(body) FROM submissions WHERE evaluation = id), 0);
  UPDATE submitters SET kept_bytes = coalesce((SELECT sum(evaluations.kept_bytes) FROM evaluations WHERE submitter = name), 0);
  CREATE INDEX unpruned_evaluations ON evaluations (sequence) WHERE pruned = 0;
  CREATE INDEX attempts_by_evaluation ON attempts (evaluation);
  CREATE TABLE probes (body {blob} NOT NULL);

  DROP INDEX queued_jobs;
  CREATE INDEX queued_jobs ON jobs (submitter, model, software, wanted_card, sequence) WHERE state = 'queued';
)sql";

// The sum of a board's grants to one entrant, so that a submission need not read the events.
constexpr char kGrants[] = R"sql(
  CREATE TABLE board_grants (board TEXT NOT NULL REFERENCES boards, entrant TEXT NOT NULL, attempts BIGINT NOT NULL,
    PRIMARY KEY (board, entrant));
)sql";

// Entry i takes a store from version i to i + 1. A released entry is never edited.
constexpr std::array kMigrations = {kServiceTables,   kBoardTables, kEquipmentColumns,
                                    kBroughtProblems, kPruning,     kGrants};

absl::Status RunMissingMigrations(Session& session) {
  constexpr char kCreateVersions[] =
      "CREATE TABLE IF NOT EXISTS schema_versions (version BIGINT PRIMARY KEY)";
  RETURN_IF_ERROR(session.Script(kCreateVersions));

  ASSIGN_OR_RETURN(const Rows rows, session.Query("SELECT max(version) FROM schema_versions"));
  const int64_t present = rows[0][0].integer;
  const int64_t newest = std::ssize(kMigrations);
  if (present < 0 || present > newest) {
    return Unmet("the store has version ", present, ", which needs a newer kernseal");
  }

  for (int64_t version = present; version < newest; ++version) {
    RETURN_IF_ERROR(session.Script(kMigrations[version]));
    RETURN_IF_ERROR(session.Run("INSERT INTO schema_versions VALUES ($1)", {version + 1}));
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status Migrate(Database& database) { return database.ChangeSchema(RunMissingMigrations); }

}  // namespace kernseal
