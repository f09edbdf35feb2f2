#include "server/store/evaluations.h"

#include <algorithm>
#include <cstddef>

#include "base/crypto.h"
#include "base/limits.h"
#include "base/text.h"
#include "proto/values.h"
#include "server/store/boards.h"
#include "server/store/submitters.h"

namespace kernseal {
namespace {

constexpr size_t kEvaluationIdBytes = 16;
// How much of an unknown id an error repeats.
constexpr size_t kShownIdBytes = 100;
// Little is wasted by writing a submission of this size and then refusing it.
constexpr size_t kSmallSubmissionBytes = 32 * limits::kKiB;
// The least that a cancelled lease is charged. A compiler goes on for a while afterwards.
constexpr int64_t kLeastCancelledUs = 5'000'000;
// The most ids that one call of WithEndedJobs gives.
constexpr int kEndedEvaluationsAtOnce = 1000;

// What ToEvaluation reads. The last is the progress of a job that has left the queue, if one has.
// A '.' comes before it, to tell an empty progress from no such job.
constexpr char kColumns[] =
    "id, problem, submitter, state, created_us, outcome, sequence, "
    "(SELECT '.' || coalesce(progress, '') FROM jobs "
    "WHERE evaluation = id AND jobs.state <> 'queued' "
    "ORDER BY jobs.state DESC, jobs.sequence LIMIT 1)";

// The places of kColumns in a row, and of the two that Get adds.
enum Column : uint8_t {
  kIdColumn,
  kProblemColumn,
  kSubmitterColumn,
  kStateColumn,
  kCreatedColumn,
  kOutcomeColumn,
  kSequenceColumn,
  kProgressColumn,
  kVerdictColumn,
  kReceiptColumn,
};

// The id of the evaluation that a request made, and whether its submission is $1. Of a pruned
// one, only the hash $4 is left.
constexpr char kSelectRequest[] =
    "SELECT id, body IN ($1, $4) FROM evaluations JOIN submissions ON evaluation = id "
    "WHERE submitter = $2 AND request_id = $3";

v1::Evaluation ToEvaluation(const Row& row) {
  v1::Evaluation evaluation;
  evaluation.set_id(row[kIdColumn].bytes);
  evaluation.set_problem(row[kProblemColumn].bytes);
  evaluation.set_submitter(row[kSubmitterColumn].bytes);
  evaluation.set_outcome(static_cast<v1::Outcome>(row[kOutcomeColumn].integer));

  const absl::Time created = absl::FromUnixMicros(row[kCreatedColumn].integer);
  *evaluation.mutable_create_time() = TimestampOf(created);

  // An evaluation that runs is still queued in its own row. Only its jobs tell.
  const std::string& marked_progress = row[kProgressColumn].bytes;
  if (marked_progress.empty()) {
    evaluation.set_state(static_cast<v1::State>(row[kStateColumn].integer));
  } else {
    evaluation.set_state(v1::STATE_RUNNING);
    evaluation.set_progress(marked_progress.substr(1));
  }
  return evaluation;
}

absl::Status NoSuchEvaluation(const std::string& id) {
  return absl::NotFoundError("there is no evaluation '" + Printable(id, kShownIdBytes) + "'");
}

absl::StatusOr<bool> WasRequestedBefore(Session& session, const Order& order, const Blob& body) {
  if (order.request_id.empty()) return false;

  const std::string& submitter = order.known.submitter();
  ASSIGN_OR_RETURN(
      const Rows earlier,
      session.Query(kSelectRequest, {body, submitter, order.request_id, Blob{Sha256(body.bytes)}}));
  return !earlier.empty();
}

absl::Status InsertEvaluation(Session& session, const Order& order, const v1::Verdict& known,
                              const Blob& body, absl::Time now) {
  constexpr char kInsert[] =
      "INSERT INTO evaluations (id, problem, submitter, request_id, created_us, state, verdict, "
      "kept_bytes) VALUES ($1, $2, $3, nullif($4, ''), $5, $6, $7, $8)";
  const std::string& id = known.evaluation_id();
  const Blob verdict{known.SerializeAsString()};
  RETURN_IF_ERROR(
      session.Run(kInsert, {id, known.problem(), known.submitter(), order.request_id, Micros(now),
                            v1::STATE_QUEUED, verdict, std::ssize(body.bytes)}));

  return session.Run("INSERT INTO submissions VALUES ($1, $2)", {id, body});
}

absl::Status InsertJobs(Session& session, const Order& order, const std::string& id) {
  constexpr char kInsert[] =
      "INSERT INTO jobs (evaluation, submitter, digest, model, software, wanted_card, thorough, "
      "needed_features, needed_bytes) VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9)";
  const std::string& submitter = order.known.submitter();
  const std::string& digest = order.known.problem_digest();
  const int64_t thorough = order.thorough ? 1 : 0;

  for (const std::string& card : order.cards) {
    RETURN_IF_ERROR(
        session.Run(kInsert, {id, submitter, digest, order.model, order.software, card, thorough,
                              order.needs.features, order.needs.memory_bytes}));
  }
  session.Announce(kJobsTopic);
  return absl::OkStatus();
}

absl::Status QueueEvaluation(Session& session, const Order& order, const std::string& id,
                             const Blob& body, absl::Time now) {
  // The submitter's row stays locked from AddPending until the commit. So that comes last, unless a
  // refusal would waste much.
  const std::string& submitter = order.known.submitter();
  const int64_t bytes = std::ssize(body.bytes);
  const bool is_large = body.bytes.size() > kSmallSubmissionBytes;
  if (is_large) RETURN_IF_ERROR(AddPending(session, submitter, bytes, order.limits, now));

  v1::Verdict known = order.known;
  known.set_evaluation_id(id);
  const bool shows_no_time = known.control() || known.practice() || known.compile_only();
  const bool is_entry = !known.has_run() && !shows_no_time;
  if (is_entry) RETURN_IF_ERROR(CountAttempt(session, known, now));

  RETURN_IF_ERROR(InsertEvaluation(session, order, known, body, now));
  RETURN_IF_ERROR(InsertJobs(session, order, id));

  if (!is_large) RETURN_IF_ERROR(AddPending(session, submitter, bytes, order.limits, now));
  return absl::OkStatus();
}

// Gives the microseconds to charge for those that were still leased.
absl::StatusOr<int64_t> DeleteJobs(Session& session, const std::string& id, absl::Time now) {
  constexpr char kDelete[] =
      "DELETE FROM jobs WHERE evaluation = $1 RETURNING state = 'leased', leased_us";
  ASSIGN_OR_RETURN(const Rows jobs, session.Query(kDelete, {id}));

  int64_t charged_us = 0;
  for (const Row& job : jobs) {
    const bool was_leased = job[0].integer != 0;
    if (!was_leased) continue;

    const int64_t held_us = Micros(now) - job[1].integer;
    charged_us += std::max(held_us, kLeastCancelledUs);
  }
  return charged_us;
}

}  // namespace

v1::Verdict VerdictOnDamage() {
  v1::Verdict verdict;
  verdict.set_outcome(v1::INTERNAL_ERROR);
  verdict.mutable_feedback()->set_message("the store's record of this evaluation is damaged");
  return verdict;
}

absl::StatusOr<std::string> Evaluations::FindRequest(const std::string& submitter,
                                                     const std::string& request_id,
                                                     const v1::Submission& submission) {
  if (request_id.empty()) return "";

  const Blob body{submission.SerializeAsString()};
  ASSIGN_OR_RETURN(const Rows rows, database_.Read(kSelectRequest, {body, submitter, request_id,
                                                                    Blob{Sha256(body.bytes)}}));
  if (rows.empty()) return "";

  const std::string& id = rows[0][0].bytes;
  const bool same_submission = rows[0][1].integer != 0;
  if (!same_submission) {
    return absl::AlreadyExistsError("this request_id was used for another submission");
  }
  return id;
}

absl::StatusOr<v1::Evaluation> Evaluations::Submit(const Order& order, absl::Time now) {
  const std::string id = RandomHex(kEvaluationIdBytes);
  const std::string& submitter = order.known.submitter();
  const Blob body{order.submission.SerializeAsString()};

  bool repeated = false;
  RETURN_IF_ERROR(database_.Change(Durability::kSynced, [&](Session& session) -> absl::Status {
    ASSIGN_OR_RETURN(repeated, WasRequestedBefore(session, order, body));
    if (repeated) return absl::OkStatus();
    return QueueEvaluation(session, order, id, body, now);
  }));

  if (repeated) {
    ASSIGN_OR_RETURN(const std::string first_id,
                     FindRequest(submitter, order.request_id, order.submission));
    return Get(first_id);
  }

  v1::Evaluation evaluation;
  evaluation.set_id(id);
  evaluation.set_problem(order.known.problem());
  evaluation.set_submitter(submitter);
  evaluation.set_state(v1::STATE_QUEUED);
  *evaluation.mutable_create_time() = TimestampOf(now);
  return evaluation;
}

absl::StatusOr<v1::Evaluation> Evaluations::Get(const std::string& id,
                                                const std::string& submitter) {
  const std::string select =
      absl::StrCat("SELECT ", kColumns, ", verdict, receipt FROM evaluations WHERE id = $1");
  ASSIGN_OR_RETURN(const Rows rows, database_.Read(select, {id}));
  if (rows.empty()) return NoSuchEvaluation(id);

  const Row& row = rows[0];
  const bool may_read = submitter.empty() || row[kSubmitterColumn].bytes == submitter;
  if (!may_read) return NoSuchEvaluation(id);

  v1::Evaluation evaluation = ToEvaluation(row);
  if (evaluation.state() == v1::STATE_DONE) {
    RETURN_IF_ERROR(Decode(row[kVerdictColumn], *evaluation.mutable_verdict()));
  }
  evaluation.set_receipt(row[kReceiptColumn].bytes);
  return evaluation;
}

absl::StatusOr<v1::Submission> Evaluations::GetSubmission(const std::string& id) {
  constexpr char kSelect[] =
      "SELECT body, pruned FROM submissions JOIN evaluations ON id = evaluation WHERE id = $1";
  ASSIGN_OR_RETURN(const Rows rows, database_.Read(kSelect, {id}));
  if (rows.empty()) return NoSuchEvaluation(id);
  if (rows[0][1].integer != 0) return absl::NotFoundError("the sources of " + id + " were pruned");

  v1::Submission submission;
  RETURN_IF_ERROR(Decode(rows[0][0], submission));
  return submission;
}

absl::StatusOr<Evaluations::Page> Evaluations::List(const std::string& submitter,
                                                    const std::string& problem, int64_t before,
                                                    int count) {
  std::string select = absl::StrCat("SELECT ", kColumns, " FROM evaluations WHERE ");
  if (!submitter.empty()) select += "submitter = $1 AND ";
  if (!problem.empty()) select += "problem = $2 AND ";
  select += "sequence < $3 ORDER BY sequence DESC LIMIT $4";

  // One row more than the page holds tells whether there is another page.
  const int64_t wanted = int64_t{count} + 1;
  ASSIGN_OR_RETURN(Rows rows, database_.Read(select, {submitter, problem, before, wanted}));

  Page page;
  if (std::ssize(rows) > count) {
    rows.pop_back();
    page.next = rows.back()[kSequenceColumn].integer;
  }
  for (const Row& row : rows) page.evaluations.push_back(ToEvaluation(row));
  return page;
}

absl::Status Evaluations::Cancel(const std::string& id, absl::Time now) {
  return End(id, v1::STATE_CANCELLED, /*verdict=*/{}, /*receipt=*/"", now).status();
}

absl::StatusOr<size_t> Evaluations::CancelThoseOfRevokedTokens(absl::Time now) {
  constexpr char kSelect[] =
      "SELECT DISTINCT evaluation FROM jobs WHERE submitter IN "
      "(SELECT name FROM tokens GROUP BY name HAVING min(revoked) = 1)";
  ASSIGN_OR_RETURN(const Rows rows, database_.Read(kSelect));

  for (const Row& row : rows) RETURN_IF_ERROR(Cancel(row[0].bytes, now));
  return rows.size();
}

absl::StatusOr<std::vector<std::string>> Evaluations::WithEndedJobs() {
  constexpr char kSelectAll[] =
      "SELECT DISTINCT evaluation FROM jobs WHERE state = 'ended' "
      "AND NOT EXISTS (SELECT 1 FROM jobs AS other "
      "WHERE other.evaluation = jobs.evaluation AND other.state <> 'ended')";
  const std::string select = absl::StrCat(kSelectAll, " LIMIT ", kEndedEvaluationsAtOnce);
  ASSIGN_OR_RETURN(const Rows rows, database_.Read(select));

  std::vector<std::string> ids;
  for (const Row& row : rows) ids.push_back(row[0].bytes);
  return ids;
}

absl::StatusOr<std::optional<Measured>> Evaluations::GetMeasured(const std::string& id) {
  // A row for each job. Its other columns are the evaluation's, and the same in every row.
  constexpr char kSelect[] =
      "SELECT verdict, body, created_us, jobs.state, measurement, strikes, leased_us, "
      "problem, jobs.submitter FROM jobs "
      "JOIN evaluations ON id = jobs.evaluation "
      "LEFT JOIN submissions ON submissions.evaluation = id "
      "WHERE jobs.evaluation = $1 ORDER BY jobs.sequence";
  ASSIGN_OR_RETURN(const Rows rows, database_.Read(kSelect, {id}));
  if (rows.empty()) return std::nullopt;

  Measured measured;
  for (const Row& row : rows) {
    const std::string& state = row[3].bytes;
    const Cell& measurement = row[4];
    const int64_t strikes = row[5].integer;
    const int64_t leased_us = row[6].integer;
    if (state != "ended") return std::nullopt;

    Measured::Job& job = measured.jobs.emplace_back();
    job.to_blame = strikes >= limits::kJobStrikes;
    job.leased = absl::FromUnixMicros(leased_us);
    if (!measurement.bytes.empty()) {
      const bool is_whole = Decode(measurement, job.measurement.emplace()).ok();
      if (!is_whole) job.measurement = VerdictOnDamage();
    }
  }

  const Row& first = rows[0];
  const bool is_whole = Decode(first[0], measured.known).ok() &&
                        measured.known.evaluation_id() == id &&
                        Decode(first[1], measured.submission).ok();
  if (!is_whole) {
    // It still gets its one verdict, or it would be tried for ever.
    measured = {.jobs = {{.measurement = VerdictOnDamage(), .leased = measured.jobs[0].leased}}};
    measured.known.set_evaluation_id(id);
    measured.known.set_problem(first[7].bytes);
    measured.known.set_submitter(first[8].bytes);
  }

  measured.created = absl::FromUnixMicros(first[2].integer);
  return measured;
}

absl::StatusOr<bool> Evaluations::Finalise(const v1::Verdict& verdict, const std::string& receipt,
                                           absl::Time now) {
  return End(verdict.evaluation_id(), v1::STATE_DONE, verdict, receipt, now);
}

absl::StatusOr<bool> Evaluations::End(const std::string& id, v1::State state,
                                      const v1::Verdict& verdict, const std::string& receipt,
                                      absl::Time now) {
  // It finds no row if the evaluation has ended, so only the first of several calls counts.
  constexpr char kEnd[] =
      "UPDATE evaluations SET state = $1, outcome = $2, verdict = $3, receipt = $4, "
      "kept_bytes = kept_bytes + $7 WHERE id = $5 AND state = $6 "
      "RETURNING submitter";
  const Blob body{verdict.SerializeAsString()};
  const auto feedback_bytes = static_cast<int64_t>(verdict.feedback().ByteSizeLong());
  const std::vector<Value> values = {state, verdict.outcome(), body,          receipt,
                                     id,    v1::STATE_QUEUED,  feedback_bytes};

  bool ended = false;
  RETURN_IF_ERROR(database_.Change(Durability::kSynced, [&](Session& session) -> absl::Status {
    ASSIGN_OR_RETURN(const Rows rows, session.Query(kEnd, values));
    ended = !rows.empty();
    if (!ended) return absl::OkStatus();

    ASSIGN_OR_RETURN(const int64_t charged_us, DeleteJobs(session, id, now));
    session.Announce(id);

    const std::string& submitter = rows[0][0].bytes;
    RETURN_IF_ERROR(AddKeptBytes(session, submitter, feedback_bytes));
    return RemovePending(session, submitter, charged_us);
  }));
  return ended;
}

}  // namespace kernseal
