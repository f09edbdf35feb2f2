#include "server/store/jobs.h"

#include "base/crypto.h"
#include "base/limits.h"
#include "proto/values.h"
#include "server/store/evaluations.h"

namespace kernseal {
namespace {

// A worker's row is written no more often than this.
constexpr absl::Duration kSighting = absl::Seconds(5);
constexpr absl::Duration kWorkerMemory = absl::Hours(24);

absl::Status LeaseLost() { return Unmet("the lease has ended, or the evaluation was cancelled"); }

absl::Status See(Session& session, const std::string& worker, absl::Time now) {
  return session.Run("UPDATE workers SET seen_us = $1 WHERE name = $2 AND seen_us < $3",
                     {Micros(now), worker, Micros(now - kSighting)});
}

// Takes back the leased jobs for which `which` holds, given $1. The others are SQL for what to add
// to their counts.
absl::Status Reclaim(Session& session, const std::string& which, const Value& value,
                     const std::string& attempts, const std::string& strikes) {
  ASSIGN_OR_RETURN(
      const Rows rows,
      session.Query(
          absl::StrCat("UPDATE jobs SET state = CASE WHEN attempts + ", attempts,
                       " < $2 AND strikes + ", strikes,
                       " < $3 THEN 'queued' ELSE 'ended' END, attempts = attempts + ", attempts,
                       ", strikes = strikes + ", strikes,
                       ", lease = NULL, card = NULL, progress = NULL WHERE state = 'leased' AND ",
                       which, " RETURNING evaluation"),
          {value, limits::kJobLeases, limits::kJobStrikes}));
  for (const Row& row : rows) session.Announce(row[0].bytes);
  if (!rows.empty()) session.Announce(kJobsTopic);
  return absl::OkStatus();
}

// Only a job that was alone on its worker is to blame, and only if it had begun: a lease can be
// lost on its way.
constexpr char kStrike[] = "CASE WHEN attempts > 1 AND progress IS NOT NULL THEN 1 ELSE 0 END";

// From `worker`: model, software, card. Gives: sequence, attempts.
absl::StatusOr<Rows> NextJob(Session& session, const Row& worker) {
  ASSIGN_OR_RETURN(
      const Rows submitters,
      session.Query("SELECT name FROM submitters WHERE pending > 0 ORDER BY used_us, due_us"));
  for (const Row& submitter : submitters) {
    ASSIGN_OR_RETURN(
        Rows jobs,
        session.Query("SELECT sequence, attempts FROM jobs WHERE state = 'queued' AND submitter = "
                      "$1 AND model IN ('', $2) "
                      "AND software IN ('', $3) AND wanted_card IN ('', $4) "
                      "AND (SELECT 1 FROM jobs AS other WHERE other.evaluation = jobs.evaluation "
                      "AND other.card = $4) IS NULL "
                      "ORDER BY sequence LIMIT 1 {skip}",
                      {submitter[0].bytes, worker[0].bytes, worker[1].bytes, worker[2].bytes}));
    if (!jobs.empty()) return jobs;
  }
  return Rows();
}

}  // namespace

absl::Status Jobs::Register(const v1::RegisterRequest& registration, absl::Time now) {
  const v1::Device& device = registration.device();
  return database_.Change(Durability::kLazy, [&](Session& session) -> absl::Status {
    RETURN_IF_ERROR(Reclaim(session, "worker = $1", registration.worker(), "0", kStrike));
    // A GPU that has passed its self-test again is back in service.
    RETURN_IF_ERROR(
        session.Run("DELETE FROM workers WHERE name = $1 OR (card = $2 AND failure <> '')",
                    {registration.worker(), device.uuid()}));
    return session.Run("INSERT INTO workers VALUES ($1, $2, $3, $4, $5, $6, '')",
                       {registration.worker(), device.name(), device.uuid(), device.software(),
                        Blob{registration.SerializeAsString()}, Micros(now)});
  });
}

absl::StatusOr<std::vector<KnownWorker>> Jobs::Workers() {
  ASSIGN_OR_RETURN(
      const Rows rows,
      database_.Read("SELECT registration, seen_us, failure FROM workers ORDER BY name"));
  std::vector<KnownWorker> workers;
  for (const Row& row : rows) {
    workers.push_back({.seen = absl::FromUnixMicros(row[1].integer), .failure = row[2].bytes});
    RETURN_IF_ERROR(Decode(row[0], workers.back().registration));
  }
  return workers;
}

absl::StatusOr<std::optional<v1::Job>> Jobs::Lease(const std::string& worker, absl::Time now,
                                                   absl::Time until) {
  std::optional<v1::Job> job;
  RETURN_IF_ERROR(database_.Change(Durability::kLazy, [&](Session& session) -> absl::Status {
    job.reset();
    // The lock makes the calls of one worker take turns.
    ASSIGN_OR_RETURN(const Rows known,
                     session.Query("SELECT model, software, card, seen_us FROM workers WHERE name "
                                   "= $1 AND failure = '' {lock}",
                                   {worker}));
    if (known.empty()) return absl::NotFoundError("this worker is not registered");
    if (known[0][3].integer < Micros(now - kSighting)) RETURN_IF_ERROR(See(session, worker, now));
    ASSIGN_OR_RETURN(const Rows next, NextJob(session, known[0]));
    if (next.empty()) return absl::OkStatus();
    const std::string lease = RandomHex(16);
    ASSIGN_OR_RETURN(
        const Rows leased,
        session.Query(
            "UPDATE jobs SET state = 'leased', attempts = attempts + 1, worker = $1, card = $2, "
            "lease = $3, leased_us = $4, until_us = $5 "
            "WHERE sequence = $6 AND NOT EXISTS (SELECT 1 FROM jobs AS held WHERE held.state = "
            "'leased' AND held.worker = $1 "
            "AND (held.attempts > 1 OR $7 > 0)) "
            "RETURNING evaluation, digest, thorough, (SELECT body FROM submissions WHERE "
            "submissions.evaluation = jobs.evaluation)",
            {worker, known[0][2].bytes, lease, Micros(now), Micros(until), next[0][0].integer,
             next[0][1].integer}));
    if (leased.empty()) return absl::OkStatus();
    job.emplace().set_lease(lease);
    job->set_problem_digest(leased[0][1].bytes);
    job->set_thorough(leased[0][2].integer != 0);
    session.Announce(leased[0][0].bytes);
    return Decode(leased[0][3], *job->mutable_submission());
  }));
  return job;
}

absl::Status Jobs::Renew(const std::string& lease, const std::string& progress, absl::Time now,
                         absl::Time until) {
  return database_.Change(Durability::kLazy, [&](Session& session) -> absl::Status {
    ASSIGN_OR_RETURN(const Rows held, session.Query("UPDATE jobs SET until_us = $1, progress = $2 "
                                                    "WHERE lease = $3 RETURNING evaluation, worker",
                                                    {Micros(until), progress, lease}));
    if (held.empty()) return LeaseLost();
    session.Announce(held[0][0].bytes);
    return See(session, held[0][1].bytes, now);
  });
}

absl::StatusOr<std::string> Jobs::Finish(const std::string& lease, const v1::Verdict& measurement,
                                         absl::Duration device_time, absl::Time now) {
  std::string evaluation;
  RETURN_IF_ERROR(database_.Change(Durability::kLazy, [&](Session& session) -> absl::Status {
    ASSIGN_OR_RETURN(
        const Rows held,
        session.Query("UPDATE jobs SET state = 'ended', lease = NULL, measurement = $1 "
                      "WHERE lease = $2 RETURNING evaluation, submitter, leased_us",
                      {Blob{measurement.SerializeAsString()}, lease}));
    if (held.empty()) return LeaseLost();
    evaluation = held[0][0].bytes;
    // No other card could undo a rejection.
    if (Rejects(measurement.outcome()))
      RETURN_IF_ERROR(
          session.Run("DELETE FROM jobs WHERE evaluation = $1 AND state = 'queued'", {evaluation}));
    // A job that only compiles keeps others from the GPU too, by holding one of the worker's lanes.
    const int64_t used = std::max(absl::ToInt64Microseconds(device_time),
                                  (Micros(now) - held[0][2].integer) / kWorkerLanes);
    return session.Run("UPDATE submitters SET used_us = used_us + $1 WHERE name = $2",
                       {used, held[0][1].bytes});
  }));
  return evaluation;
}

absl::Status Jobs::Leave(const std::string& worker, const std::string& failure) {
  return database_.Change(Durability::kLazy, [&](Session& session) -> absl::Status {
    if (failure.empty()) {
      RETURN_IF_ERROR(Reclaim(session, "worker = $1", worker, "-1", "0"));
      return session.Run("DELETE FROM workers WHERE name = $1", {worker});
    }
    RETURN_IF_ERROR(Reclaim(session, "worker = $1", worker, "0", kStrike));
    return session.Run(
        "UPDATE workers SET failure = $1 WHERE name = $2 OR card = (SELECT nullif(card, '') FROM "
        "workers WHERE name = "
        "$2)",
        {failure, worker});
  });
}

absl::Status Jobs::Forget(const std::string& worker) {
  return database_.Change(Durability::kLazy, [&](Session& session) -> absl::Status {
    RETURN_IF_ERROR(Reclaim(session, "worker = $1", worker, "0", kStrike));
    return session.Run("DELETE FROM workers WHERE name = $1 AND failure = ''", {worker});
  });
}

absl::Status Jobs::Expire(absl::Time time, absl::Duration lease_time) {
  // A worker that was heard from well after its last renewal was not brought down.
  const std::string strike =
      absl::StrCat("CASE WHEN (SELECT seen_us FROM workers WHERE name = worker) > until_us - ",
                   absl::ToInt64Microseconds(lease_time / 2), " THEN 0 ELSE ", kStrike, " END");
  return database_.Change(Durability::kLazy, [&](Session& session) -> absl::Status {
    RETURN_IF_ERROR(Reclaim(session, "until_us < $1", Micros(time), "0", strike));
    return session.Run("DELETE FROM workers WHERE seen_us < $1", {Micros(time - kWorkerMemory)});
  });
}

absl::StatusOr<bool> Jobs::AnyQueued() {
  ASSIGN_OR_RETURN(const Rows rows,
                   database_.Read("SELECT 1 FROM jobs WHERE state = 'queued' LIMIT 1"));
  return !rows.empty();
}

absl::StatusOr<std::map<std::string, int64_t>> Jobs::Count() {
  ASSIGN_OR_RETURN(
      const Rows rows,
      database_.Read("SELECT (SELECT count(*) FROM jobs WHERE state = 'queued'), (SELECT "
                     "count(*) FROM jobs WHERE state = 'leased')"));
  return std::map<std::string, int64_t>{{"queued", rows[0][0].integer},
                                        {"leased", rows[0][1].integer}};
}

}  // namespace kernseal
