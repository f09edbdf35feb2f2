#include "server/store/evaluations.h"

#include "base/crypto.h"
#include "base/limits.h"
#include "base/text.h"
#include "proto/values.h"
#include "server/store/boards.h"
#include "server/store/jobs.h"

namespace kernseal {
namespace {

constexpr absl::Duration kBurst = absl::Seconds(5);
constexpr size_t kSmallBytes = 32 << 10;
// A compiler goes on for a while after its job is cancelled.
constexpr int64_t kLeastCancelledUs = 5000000;

// What ToEvaluation reads. The last is the progress of a job that has begun, if any.
constexpr char kColumns[] =
    "id, problem, submitter, state, created_us, outcome, sequence, "
    "(SELECT '.' || coalesce(progress, '') FROM jobs WHERE evaluation = id AND jobs.state <> "
    "'queued' "
    "ORDER BY jobs.state DESC, jobs.sequence LIMIT 1)";

constexpr char kRequest[] =
    "SELECT id, body = $1 FROM evaluations JOIN submissions ON evaluation = id WHERE submitter = "
    "$2 AND request_id = "
    "$3";

v1::Evaluation ToEvaluation(const Row& row) {
  v1::Evaluation evaluation;
  evaluation.set_id(row[0].bytes);
  evaluation.set_problem(row[1].bytes);
  evaluation.set_submitter(row[2].bytes);
  evaluation.set_state(row[7].bytes.empty() ? static_cast<v1::State>(row[3].integer)
                                            : v1::STATE_RUNNING);
  *evaluation.mutable_create_time() = TimestampOf(absl::FromUnixMicros(row[4].integer));
  evaluation.set_outcome(static_cast<v1::Outcome>(row[5].integer));
  if (!row[7].bytes.empty()) evaluation.set_progress(row[7].bytes.substr(1));
  return evaluation;
}

absl::Status NoSuch(const std::string& id) {
  return absl::NotFoundError("there is no evaluation '" + Printable(id, 100) + "'");
}

absl::Status Full(const std::string& message) { return absl::ResourceExhaustedError(message); }

// One who had nothing waiting starts level with those who are being served, or with the most served
// if nobody is. So idle time is not saved up, and what was used long ago is not held against
// anyone.
absl::Status Admit(Session& session, const std::string& submitter, const QueueLimits& limits,
                   absl::Time now) {
  const int64_t interval = limits.rate > 0 ? static_cast<int64_t>(1e6 / limits.rate) : 0;
  ASSIGN_OR_RETURN(
      const Rows all,
      session.Query("SELECT (SELECT CAST(sum(pending) AS BIGINT) FROM submitters WHERE pending > "
                    "0), coalesce("
                    "(SELECT used_us FROM submitters WHERE name = $1 AND pending > 0), "
                    "(SELECT min(used_us) FROM submitters WHERE name IN (SELECT submitter FROM "
                    "jobs WHERE state = 'leased')), "
                    "(SELECT max(used_us) FROM submitters))",
                    {submitter}));
  if (limits.pending > 0 && all[0][0].integer >= limits.pending)
    return Full(
        absl::StrCat("the queue is full, with ", limits.pending, " evaluations; try again later"));
  ASSIGN_OR_RETURN(
      const Rows own,
      session.Query(
          "INSERT INTO submitters VALUES ($1, 1, $2, $3 + $4) ON CONFLICT (name) DO UPDATE SET "
          "pending = submitters.pending + 1, "
          "used_us = CASE WHEN submitters.pending = 0 THEN {greatest}(submitters.used_us, $2) "
          "ELSE submitters.used_us END, "
          "due_us = {greatest}(submitters.due_us, $3) + $4 RETURNING pending, due_us",
          {submitter, all[0][1].integer, Micros(now), interval}));
  if (limits.pending_each > 0 && own[0][0].integer > limits.pending_each)
    return Full(absl::StrCat("you have ", limits.pending_each,
                             " evaluations waiting, which is the limit; try again later"));
  if (interval > 0 && own[0][1].integer - interval > Micros(now + kBurst))
    return Full(
        absl::StrCat("the limit is ", limits.rate, " submissions a second; try again later"));
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<std::string> Evaluations::FindRequest(const std::string& submitter,
                                                     const std::string& request_id,
                                                     const v1::Submission& submission) {
  if (request_id.empty()) return "";
  ASSIGN_OR_RETURN(const Rows rows, database_.Read(kRequest, {Blob{submission.SerializeAsString()},
                                                              submitter, request_id}));
  if (!rows.empty() && rows[0][1].integer == 0)
    return absl::AlreadyExistsError("this request_id was used for another submission");
  return rows.empty() ? "" : rows[0][0].bytes;
}

absl::StatusOr<v1::Evaluation> Evaluations::Submit(const Order& order, absl::Time now) {
  const std::string id = RandomHex(16);
  const std::string& submitter = order.known.submitter();
  const Blob body{order.submission.SerializeAsString()};
  bool repeated = false;
  RETURN_IF_ERROR(database_.Change(Durability::kSynced, [&](Session& session) -> absl::Status {
    ASSIGN_OR_RETURN(const Rows earlier,
                     order.request_id.empty()
                         ? Rows()
                         : session.Query(kRequest, {body, submitter, order.request_id}));
    repeated = !earlier.empty();
    if (repeated) return absl::OkStatus();
    v1::Verdict known = order.known;
    known.set_evaluation_id(id);
    // The submitter's row stays locked from then until the commit. So it comes last, unless a
    // refusal would waste much.
    const bool admit_first = body.bytes.size() > kSmallBytes;
    if (admit_first) RETURN_IF_ERROR(Admit(session, submitter, order.limits, now));
    if (!known.has_run()) RETURN_IF_ERROR(CountAttempt(session, known, now));
    RETURN_IF_ERROR(session.Run(
        "INSERT INTO evaluations (id, problem, submitter, request_id, created_us, state, verdict) "
        "VALUES ($1, $2, $3, nullif($4, ''), $5, $6, $7)",
        {id, known.problem(), submitter, order.request_id, Micros(now), v1::STATE_QUEUED,
         Blob{known.SerializeAsString()}}));
    RETURN_IF_ERROR(session.Run("INSERT INTO submissions VALUES ($1, $2)", {id, body}));
    for (const std::string& card : order.cards) {
      RETURN_IF_ERROR(
          session.Run("INSERT INTO jobs (evaluation, submitter, digest, model, software, "
                      "wanted_card, thorough) "
                      "VALUES ($1, $2, $3, $4, $5, $6, $7)",
                      {id, submitter, known.problem_digest(), order.model, order.software, card,
                       int64_t{order.thorough}}));
    }
    session.Announce(kJobsTopic);
    return admit_first ? absl::OkStatus() : Admit(session, submitter, order.limits, now);
  }));
  if (repeated) {
    ASSIGN_OR_RETURN(const std::string first,
                     FindRequest(submitter, order.request_id, order.submission));
    return Get(first);
  }
  return ToEvaluation({{.bytes = id},
                       {.bytes = order.known.problem()},
                       {.bytes = submitter},
                       {v1::STATE_QUEUED},
                       {Micros(now)},
                       {},
                       {},
                       {}});
}

absl::StatusOr<v1::Evaluation> Evaluations::Get(const std::string& id,
                                                const std::string& submitter) {
  ASSIGN_OR_RETURN(const Rows rows,
                   database_.Read(absl::StrCat("SELECT ", kColumns,
                                               ", verdict, receipt FROM evaluations WHERE id = $1"),
                                  {id}));
  if (rows.empty() || (!submitter.empty() && rows[0][2].bytes != submitter)) return NoSuch(id);
  v1::Evaluation evaluation = ToEvaluation(rows[0]);
  if (evaluation.state() == v1::STATE_DONE)
    RETURN_IF_ERROR(Decode(rows[0][8], *evaluation.mutable_verdict()));
  evaluation.set_receipt(rows[0][9].bytes);
  return evaluation;
}

absl::StatusOr<v1::Submission> Evaluations::GetSubmission(const std::string& id) {
  ASSIGN_OR_RETURN(const Rows rows,
                   database_.Read("SELECT body FROM submissions WHERE evaluation = $1", {id}));
  if (rows.empty()) return NoSuch(id);
  v1::Submission submission;
  RETURN_IF_ERROR(Decode(rows[0][0], submission));
  return submission;
}

absl::StatusOr<Evaluations::Page> Evaluations::List(const std::string& submitter,
                                                    const std::string& problem, int64_t before,
                                                    int count) {
  ASSIGN_OR_RETURN(const Rows rows,
                   database_.Read(absl::StrCat("SELECT ", kColumns, " FROM evaluations WHERE ",
                                               submitter.empty() ? "" : "submitter = $1 AND ",
                                               problem.empty() ? "" : "problem = $2 AND ",
                                               "sequence < $3 ORDER BY sequence DESC LIMIT $4"),
                                  {submitter, problem, before, int64_t{count} + 1}));
  Page page;
  for (int i = 0; i < count && i < std::ssize(rows); ++i)
    page.evaluations.push_back(ToEvaluation(rows[i]));
  if (std::ssize(rows) > count) page.next = rows[count - 1][6].integer;
  return page;
}

absl::Status Evaluations::Cancel(const std::string& id, absl::Time now) {
  return End(id, v1::STATE_CANCELLED, {}, "", now).status();
}

absl::StatusOr<std::vector<std::string>> Evaluations::WithEndedJobs() {
  ASSIGN_OR_RETURN(
      const Rows rows,
      database_.Read(
          "SELECT DISTINCT evaluation FROM jobs WHERE state = 'ended' AND NOT EXISTS (SELECT 1 "
          "FROM jobs AS other "
          "WHERE other.evaluation = jobs.evaluation AND other.state <> 'ended') LIMIT 1000"));
  std::vector<std::string> ids;
  for (const Row& row : rows) ids.push_back(row[0].bytes);
  return ids;
}

absl::StatusOr<std::optional<Measured>> Evaluations::GetMeasured(const std::string& id) {
  ASSIGN_OR_RETURN(
      const Rows rows,
      database_.Read(
          "SELECT verdict, body, created_us, jobs.state, measurement, strikes, leased_us FROM jobs "
          "JOIN evaluations ON id = jobs.evaluation JOIN submissions ON submissions.evaluation = "
          "id "
          "WHERE jobs.evaluation = $1 ORDER BY jobs.sequence",
          {id}));
  if (rows.empty()) return std::nullopt;
  Measured measured{.created = absl::FromUnixMicros(rows[0][2].integer)};
  for (const Row& row : rows) {
    if (row[3].bytes != "ended") return std::nullopt;
    measured.jobs.push_back({.to_blame = row[5].integer >= limits::kJobStrikes,
                             .leased = absl::FromUnixMicros(row[6].integer)});
    if (!row[4].bytes.empty())
      RETURN_IF_ERROR(Decode(row[4], measured.jobs.back().measurement.emplace()));
  }
  RETURN_IF_ERROR(Decode(rows[0][0], measured.known));
  RETURN_IF_ERROR(Decode(rows[0][1], measured.submission));
  return measured;
}

absl::StatusOr<bool> Evaluations::Finalise(const v1::Verdict& verdict, const std::string& receipt,
                                           absl::Time now) {
  return End(verdict.evaluation_id(), v1::STATE_DONE, verdict, receipt, now);
}

absl::StatusOr<bool> Evaluations::End(const std::string& id, v1::State state,
                                      const v1::Verdict& verdict, const std::string& receipt,
                                      absl::Time now) {
  bool ended = false;
  RETURN_IF_ERROR(database_.Change(Durability::kSynced, [&](Session& session) -> absl::Status {
    ASSIGN_OR_RETURN(const Rows rows,
                     session.Query("UPDATE evaluations SET state = $1, outcome = $2, verdict = $3, "
                                   "receipt = $4 WHERE id = $5 AND state = $6 RETURNING submitter",
                                   {state, verdict.outcome(), Blob{verdict.SerializeAsString()},
                                    receipt, id, v1::STATE_QUEUED}));
    ended = !rows.empty();
    if (!ended) return absl::OkStatus();
    ASSIGN_OR_RETURN(
        const Rows jobs,
        session.Query(
            "DELETE FROM jobs WHERE evaluation = $1 RETURNING state = 'leased', leased_us", {id}));
    int64_t used = 0;
    for (const Row& job : jobs)
      used += job[0].integer != 0 ? std::max(Micros(now) - job[1].integer, kLeastCancelledUs) : 0;
    session.Announce(id);
    return session.Run(
        "UPDATE submitters SET pending = pending - 1, used_us = used_us + $1 WHERE name = $2",
        {used, rows[0][0].bytes});
  }));
  return ended;
}

}  // namespace kernseal
