#include "server/sqlite_store.h"

#include <array>

#include "absl/synchronization/mutex.h"
#include "absl/time/clock.h"
#include "base/crypto.h"
#include "base/text.h"
#include "server/sqlite.h"

namespace kernseal {
namespace {

using Blob = Database::Blob;

// Entry i takes a store from version i to i + 1. A released entry is never edited.
constexpr std::array kMigrations = {R"sql(
  CREATE TABLE evaluations (
    sequence INTEGER PRIMARY KEY AUTOINCREMENT,
    id TEXT NOT NULL UNIQUE,
    problem TEXT NOT NULL,
    submitter TEXT NOT NULL,
    request_id TEXT,
    created_us INTEGER NOT NULL,
    state INTEGER NOT NULL,  -- kernseal.v1.State
    progress TEXT NOT NULL DEFAULT '',
    outcome INTEGER NOT NULL DEFAULT 0,
    verdict BLOB,
    receipt TEXT,
    UNIQUE (submitter, request_id));
  CREATE INDEX evaluations_by_problem ON evaluations (problem, sequence);
  -- Apart, so that progress does not rewrite megabytes.
  CREATE TABLE submissions (evaluation INTEGER PRIMARY KEY REFERENCES evaluations, body BLOB NOT NULL);
  -- A job is deleted when its evaluation ends.
  CREATE TABLE jobs (
    sequence INTEGER PRIMARY KEY AUTOINCREMENT,
    evaluation INTEGER NOT NULL REFERENCES evaluations,
    state TEXT NOT NULL DEFAULT 'queued',  -- queued, leased or ended
    attempts INTEGER NOT NULL DEFAULT 0,
    worker TEXT,
    lease TEXT UNIQUE,
    until_us INTEGER,
    measurement BLOB);
  CREATE INDEX jobs_by_state ON jobs (state, sequence);
  CREATE INDEX jobs_by_evaluation ON jobs (evaluation);
)sql"};

// From: id, problem, state, progress, created_us, outcome.
v1::Evaluation ToEvaluation(const std::vector<Database::Cell>& row) {
  v1::Evaluation evaluation;
  evaluation.set_id(row[0].bytes);
  evaluation.set_problem(row[1].bytes);
  evaluation.set_state(static_cast<v1::State>(row[2].integer));
  evaluation.set_progress(row[3].bytes);
  evaluation.mutable_create_time()->set_seconds(row[4].integer / 1000000);
  evaluation.mutable_create_time()->set_nanos(static_cast<int32_t>(row[4].integer % 1000000 * 1000));
  evaluation.set_outcome(static_cast<v1::Outcome>(row[5].integer));
  return evaluation;
}

absl::Status Decode(const std::string& bytes, google::protobuf::Message& message) {
  return message.ParseFromString(bytes) ? absl::OkStatus() : absl::DataLossError("the store holds a damaged record");
}

absl::Status LeaseLost() { return Unmet("the lease has ended, or the evaluation was cancelled"); }

class SqliteStore : public Store {
 public:
  explicit SqliteStore(Database database) : database_(std::move(database)) {}

  absl::Status Migrate() {
    RETURN_IF_ERROR(database_.Script("PRAGMA journal_mode = WAL; PRAGMA foreign_keys = ON"));
    return Change(Durability::kSynced, [&]() -> absl::Status {
      ASSIGN_OR_RETURN(const auto rows, database_.Query("PRAGMA user_version"));
      const int64_t version = rows[0][0].integer;
      if (version < 0 || version > std::ssize(kMigrations))
        return Unmet("the store has version ", version, ", which needs a newer kernseal");
      for (size_t i = version; i < kMigrations.size(); ++i) RETURN_IF_ERROR(database_.Script(kMigrations[i]));
      return database_.Script(absl::StrCat("PRAGMA user_version = ", kMigrations.size()));
    });
  }

  absl::StatusOr<v1::Evaluation> Submit(const v1::Submission& submission, const std::string& submitter,
                                        const std::string& request_id) override {
    std::string id = RandomHex(16);
    const Blob body{submission.SerializeAsString()};
    RETURN_IF_ERROR(Change(Durability::kSynced, [&]() -> absl::Status {
      ASSIGN_OR_RETURN(const auto earlier,
                       database_.Query("SELECT id, body = ? FROM evaluations JOIN submissions ON evaluation = sequence "
                                       "WHERE submitter = ? AND request_id = ?",
                                       {body, submitter, request_id}));
      if (!earlier.empty()) {
        id = earlier[0][0].bytes;
        return earlier[0][1].integer != 0 ? absl::OkStatus()
                                          : absl::AlreadyExistsError("this request_id was used for another submission");
      }
      ASSIGN_OR_RETURN(
          const auto added,
          database_.Query(
              "INSERT INTO evaluations (id, problem, submitter, request_id, created_us, state) "
              "VALUES (?, ?, ?, nullif(?, ''), ?, ?) RETURNING sequence",
              {id, submission.problem(), submitter, request_id, absl::ToUnixMicros(absl::Now()), v1::STATE_QUEUED}));
      RETURN_IF_ERROR(Run("INSERT INTO submissions VALUES (?, ?)", {added[0][0].integer, body}));
      return Run("INSERT INTO jobs (evaluation) VALUES (?)", {added[0][0].integer});
    }));
    return Get(id);
  }

  absl::StatusOr<v1::Evaluation> Get(const std::string& id) override {
    ASSIGN_OR_RETURN(
        const auto rows,
        Read("SELECT id, problem, state, progress, created_us, outcome, verdict, receipt FROM evaluations WHERE id = ?",
             {id}));
    if (rows.empty()) return absl::NotFoundError("there is no evaluation '" + Printable(id, 100) + "'");
    v1::Evaluation evaluation = ToEvaluation(rows[0]);
    if (evaluation.state() == v1::STATE_DONE) RETURN_IF_ERROR(Decode(rows[0][6].bytes, *evaluation.mutable_verdict()));
    evaluation.set_receipt(rows[0][7].bytes);
    return evaluation;
  }

  absl::StatusOr<Page> List(const std::string& problem, int64_t before, int count) override {
    const std::string sql =
        absl::StrCat("SELECT id, problem, state, progress, created_us, outcome, sequence FROM evaluations WHERE ",
                     problem.empty() ? "" : "problem = ?1 AND ", "sequence < ?2 ORDER BY sequence DESC LIMIT ?3");
    ASSIGN_OR_RETURN(const auto rows, Read(sql.c_str(), {problem, before, int64_t{count} + 1}));
    Page page;
    for (int i = 0; i < count && i < std::ssize(rows); ++i) page.evaluations.push_back(ToEvaluation(rows[i]));
    if (std::ssize(rows) > count) page.next = rows[count - 1][6].integer;
    return page;
  }

  absl::Status Cancel(const std::string& id) override { return End(id, v1::STATE_CANCELLED, {}, ""); }

  absl::StatusOr<std::optional<v1::Job>> Lease(const std::string& worker, absl::Time until) override {
    std::optional<v1::Job> job;
    RETURN_IF_ERROR(Change(Durability::kLazy, [&]() -> absl::Status {
      const std::string lease = RandomHex(16);
      ASSIGN_OR_RETURN(
          const auto leased,
          database_.Query(
              "UPDATE jobs SET state = 'leased', attempts = attempts + 1, worker = ?, lease = ?, until_us = ? "
              "WHERE sequence = (SELECT min(sequence) FROM jobs WHERE state = 'queued') AND NOT EXISTS (SELECT 1 FROM "
              "jobs AS held WHERE held.state = 'leased' "
              "AND held.worker = ?1 AND (held.attempts > 1 OR jobs.attempts > 0)) RETURNING evaluation",
              {worker, lease, absl::ToUnixMicros(until)}));
      if (leased.empty()) return absl::OkStatus();
      const int64_t evaluation = leased[0][0].integer;
      ASSIGN_OR_RETURN(const auto bodies,
                       database_.Query("SELECT body FROM submissions WHERE evaluation = ?", {evaluation}));
      job.emplace().set_lease(lease);
      RETURN_IF_ERROR(Decode(bodies.at(0)[0].bytes, *job->mutable_submission()));
      return SetState(evaluation, v1::STATE_RUNNING, "");
    }));
    return job;
  }

  absl::Status Renew(const std::string& lease, const std::string& progress, absl::Time until) override {
    return Change(Durability::kLazy, [&]() -> absl::Status {
      ASSIGN_OR_RETURN(const auto held,
                       database_.Query("UPDATE jobs SET until_us = ? WHERE lease = ? RETURNING evaluation",
                                       {absl::ToUnixMicros(until), lease}));
      return held.empty() ? LeaseLost() : SetState(held[0][0].integer, v1::STATE_RUNNING, progress);
    });
  }

  absl::Status Finish(const std::string& lease, const v1::Verdict& measurement) override {
    return Change(Durability::kLazy, [&]() -> absl::Status {
      ASSIGN_OR_RETURN(
          const auto held,
          database_.Query("UPDATE jobs SET state = 'ended', lease = NULL, measurement = ? WHERE lease = ? RETURNING 1",
                          {Blob{measurement.SerializeAsString()}, lease}));
      return held.empty() ? LeaseLost() : absl::OkStatus();
    });
  }

  absl::Status Reclaim(const std::string& worker, absl::Time time, int max_attempts) override {
    return Requeue(
        "UPDATE jobs SET state = iif(attempts < ?, 'queued', 'ended'), lease = NULL "
        "WHERE state = 'leased' AND (worker = ? OR until_us < ?) RETURNING evaluation",
        {int64_t{max_attempts}, worker, absl::ToUnixMicros(time)});
  }

  absl::Status ReturnLeases() override {
    return Requeue(
        "UPDATE jobs SET state = 'queued', lease = NULL, attempts = attempts - 1 WHERE state = 'leased' RETURNING "
        "evaluation",
        {});
  }

  absl::StatusOr<std::vector<Measured>> AwaitingVerdict() override {
    ASSIGN_OR_RETURN(const auto rows,
                     Read("SELECT id, submitter, body, measurement FROM jobs JOIN submissions USING (evaluation) "
                          "JOIN evaluations ON evaluations.sequence = evaluation WHERE jobs.state = 'ended'",
                          {}));
    std::vector<Measured> all;
    for (const auto& row : rows) {
      Measured& measured = all.emplace_back(Measured{row[0].bytes, row[1].bytes});
      RETURN_IF_ERROR(Decode(row[2].bytes, measured.submission));
      if (!row[3].bytes.empty()) RETURN_IF_ERROR(Decode(row[3].bytes, measured.measurement.emplace()));
    }
    return all;
  }

  absl::Status Finalise(const v1::Verdict& verdict, const std::string& receipt) override {
    return End(verdict.evaluation_id(), v1::STATE_DONE, verdict, receipt);
  }

  uint64_t Version() override {
    const absl::MutexLock lock(&mutex_);
    return version_;
  }

  void AwaitChange(uint64_t seen, absl::Time deadline) override {
    const auto changed = [&] { return version_ != seen; };
    const absl::MutexLock lock(&mutex_);
    mutex_.AwaitWithDeadline(absl::Condition(&changed), deadline);
  }

 private:
  // A lazy change survives the end of the process, but not of the power. Losing one only repeats a job.
  enum class Durability : uint8_t { kLazy, kSynced };

  absl::StatusOr<Database::Rows> Read(const char* sql, const std::vector<Database::Value>& values) {
    const absl::MutexLock lock(&mutex_);
    return database_.Query(sql, values);
  }

  absl::Status Change(Durability durability, const std::function<absl::Status()>& work) {
    const absl::MutexLock lock(&mutex_);
    RETURN_IF_ERROR(database_.Script(durability == Durability::kSynced ? "PRAGMA synchronous = FULL"
                                                                       : "PRAGMA synchronous = NORMAL"));
    RETURN_IF_ERROR(database_.Transaction(work));
    ASSIGN_OR_RETURN(const auto rows, database_.Query("SELECT total_changes()"));
    version_ = rows[0][0].integer;
    return absl::OkStatus();
  }

  absl::Status Run(const char* sql, const std::vector<Database::Value>& values) {
    return database_.Query(sql, values).status();
  }

  absl::Status SetState(int64_t evaluation, v1::State state, const std::string& progress) {
    return Run("UPDATE evaluations SET state = ?, progress = ? WHERE sequence = ?", {state, progress, evaluation});
  }

  absl::Status Requeue(const char* sql, const std::vector<Database::Value>& values) {
    return Change(Durability::kLazy, [&]() -> absl::Status {
      ASSIGN_OR_RETURN(const auto rows, database_.Query(sql, values));
      for (const auto& row : rows) RETURN_IF_ERROR(SetState(row[0].integer, v1::STATE_QUEUED, ""));
      return absl::OkStatus();
    });
  }

  absl::Status End(const std::string& id, v1::State state, const v1::Verdict& verdict, const std::string& receipt) {
    return Change(Durability::kSynced, [&]() -> absl::Status {
      ASSIGN_OR_RETURN(
          const auto ended,
          database_.Query("UPDATE evaluations SET state = ?, progress = '', outcome = ?, verdict = ?, receipt = ? "
                          "WHERE id = ? AND state IN (?, ?) RETURNING sequence",
                          {state, verdict.outcome(), Blob{verdict.SerializeAsString()}, receipt, id, v1::STATE_QUEUED,
                           v1::STATE_RUNNING}));
      return ended.empty() ? absl::OkStatus() : Run("DELETE FROM jobs WHERE evaluation = ?", {ended[0][0].integer});
    });
  }

  absl::Mutex mutex_;
  Database database_;
  uint64_t version_ = 0;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Store>> OpenSqliteStore(const std::string& path) {
  absl::StatusOr<Database> database = Database::Open(path);
  RETURN_IF_ERROR(WithContext(database.status(), path));
  auto store = std::make_unique<SqliteStore>(*std::move(database));
  RETURN_IF_ERROR(WithContext(store->Migrate(), path));
  return store;
}

}  // namespace kernseal
