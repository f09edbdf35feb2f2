#include "server/store/jobs.h"

#include <algorithm>
#include <cstddef>

#include "absl/strings/str_replace.h"
#include "base/crypto.h"
#include "base/limits.h"
#include "proto/values.h"
#include "server/store/evaluations.h"
#include "server/store/submitters.h"

namespace kernseal {
namespace {

// A worker's row is written no more often than this.
constexpr absl::Duration kSeenInterval = absl::Seconds(5);
constexpr size_t kLeaseBytes = 16;

// SQL for the strikes that a job gets when its worker is lost. Only a job that was alone on its
// worker is to blame, as it is from its second lease on. It must also have begun, since a lease can
// be lost on its way.
constexpr char kStrike[] = "CASE WHEN attempts > 1 AND progress IS NOT NULL THEN 1 ELSE 0 END";

// SQL for what to add to the counts of a job that is taken back.
struct Increments {
  std::string attempts = "0";
  std::string strikes = "0";
};

// A worker that asks for a job.
struct AskingWorker {
  std::string name;
  std::string model;
  std::string software;
  std::string card;
  int64_t seen_us = 0;
  Equipment equipment;
};

struct QueuedJob {
  int64_t sequence = 0;
  int64_t attempts = 0;
};

absl::Status LeaseLost() { return Unmet("the lease has ended, or the evaluation was cancelled"); }

absl::Status MarkSeen(Session& session, const std::string& worker, absl::Time now) {
  constexpr char kUpdate[] =
      "UPDATE workers SET seen_us = $1 WHERE name = $2 AND abs(seen_us - $1) > $3";
  return session.Run(kUpdate, {Micros(now), worker, absl::ToInt64Microseconds(kSeenInterval)});
}

// Takes back the leased jobs for which the SQL `condition` holds, with `value` as its $1. Each is
// queued again, or ends if one of its counts has reached its limit.
absl::Status Reclaim(Session& session, const std::string& condition, const Value& value,
                     const Increments& increments) {
  constexpr char kPattern[] =
      "UPDATE jobs SET state = CASE "
      "WHEN attempts + {attempts} < $2 AND strikes + {strikes} < $3 THEN 'queued' "
      "ELSE 'ended' END, "
      "attempts = attempts + {attempts}, strikes = strikes + {strikes}, "
      "lease = NULL, card = NULL, progress = NULL "
      "WHERE state = 'leased' AND {condition} "
      "RETURNING evaluation";
  const std::string update = absl::StrReplaceAll(kPattern, {{"{attempts}", increments.attempts},
                                                            {"{strikes}", increments.strikes},
                                                            {"{condition}", condition}});
  ASSIGN_OR_RETURN(const Rows reclaimed,
                   session.Query(update, {value, limits::kJobLeases, limits::kJobStrikes}));

  for (const Row& job : reclaimed) {
    const std::string& evaluation = job[0].bytes;
    session.Announce(evaluation);
  }
  if (!reclaimed.empty()) session.Announce(kJobsTopic);
  return absl::OkStatus();
}

absl::Status ReclaimFromLostWorker(Session& session, const std::string& worker) {
  return Reclaim(session, "worker = $1", worker, {.strikes = kStrike});
}

// The worker's leases do not count against its jobs.
absl::Status ReclaimFromStoppedWorker(Session& session, const std::string& worker) {
  return Reclaim(session, "worker = $1", worker, {.attempts = "-1"});
}

// The lock makes the calls of one worker take turns.
absl::StatusOr<AskingWorker> LockWorker(Session& session, const std::string& name) {
  constexpr char kSelect[] =
      "SELECT model, software, card, seen_us, features, memory_bytes FROM workers "
      "WHERE name = $1 AND failure = '' {lock}";
  ASSIGN_OR_RETURN(const Rows rows, session.Query(kSelect, {name}));
  if (rows.empty()) return absl::NotFoundError("this worker is not registered");

  const Row& row = rows[0];
  AskingWorker worker;
  worker.name = name;
  worker.model = row[0].bytes;
  worker.software = row[1].bytes;
  worker.card = row[2].bytes;
  worker.seen_us = row[3].integer;
  worker.equipment = {.features = row[4].integer, .memory_bytes = row[5].integer};
  return worker;
}

// The models, software and cards that the submitter's waiting jobs ask for, and the worker has.
// Each is looked up apart, so that no job for another worker is even read.
absl::StatusOr<Rows> WishesThatItMeets(Session& session, const AskingWorker& worker,
                                       const std::string& submitter) {
  constexpr char kSelect[] =
      "SELECT models.name, programs.name, cards.name FROM "
      "(SELECT '' AS name UNION SELECT $2) AS models, "
      "(SELECT '' AS name UNION SELECT $3) AS programs, "
      "(SELECT '' AS name UNION SELECT $4) AS cards "
      "WHERE (SELECT sequence FROM jobs WHERE state = 'queued' AND submitter = $1 "
      "AND model = models.name AND software = programs.name AND wanted_card = cards.name "
      "LIMIT 1) IS NOT NULL";
  return session.Query(kSelect, {submitter, worker.model, worker.software, worker.card});
}

// Finds and locks the submitter's oldest job that the worker can do, if there is one.
absl::StatusOr<std::optional<QueuedJob>> OldestJob(Session& session, const AskingWorker& worker,
                                                   const std::string& submitter, absl::Time now) {
  constexpr char kSelectOldestJob[] =
      "SELECT sequence, attempts FROM jobs "
      "WHERE state = 'queued' AND submitter = $1 "
      "AND model = $2 AND software = $3 AND wanted_card = $8 "
      // No card gets two jobs of one evaluation.
      "AND (SELECT 1 FROM jobs AS other "
      "WHERE other.evaluation = jobs.evaluation AND other.card = $4) IS NULL "
      // This worker has what the job needs, or else no other that could take it has.
      "AND ((needed_features & $5) = needed_features AND (needed_bytes <= $6 OR $6 = 0) "
      "OR NOT EXISTS (SELECT 1 FROM workers AS able "
      "WHERE failure = '' AND seen_us > $7 "
      "AND (needed_features & features) = needed_features "
      "AND (needed_bytes <= memory_bytes OR memory_bytes = 0) "
      "AND jobs.model IN ('', able.model) AND jobs.software IN ('', able.software) "
      "AND wanted_card IN ('', able.card) "
      "AND NOT EXISTS (SELECT 1 FROM jobs AS sibling "
      "WHERE sibling.evaluation = jobs.evaluation AND sibling.card = able.card))) "
      "ORDER BY sequence LIMIT 1 {skip}";
  const Equipment& has = worker.equipment;
  const int64_t silent_since = Micros(now - limits::kWorkerSilence);

  std::optional<QueuedJob> oldest;
  ASSIGN_OR_RETURN(const Rows wishes, WishesThatItMeets(session, worker, submitter));
  for (const Row& wish : wishes) {
    const std::vector<Value> values = {submitter,    wish[0].bytes, wish[1].bytes,
                                       worker.card,  has.features,  has.memory_bytes,
                                       silent_since, wish[2].bytes};
    ASSIGN_OR_RETURN(const Rows jobs, session.Query(kSelectOldestJob, values));
    if (jobs.empty()) continue;

    const QueuedJob job{.sequence = jobs[0][0].integer, .attempts = jobs[0][1].integer};
    if (!oldest || job.sequence < oldest->sequence) oldest = job;
  }
  return oldest;
}

// Likewise, of the submitter who is next.
absl::StatusOr<std::optional<QueuedJob>> NextJob(Session& session, const AskingWorker& worker,
                                                 absl::Time now) {
  constexpr char kSelect[] =
      "SELECT name FROM submitters WHERE pending > 0 ORDER BY used_us, due_us";
  ASSIGN_OR_RETURN(const Rows submitters, session.Query(kSelect));

  for (const Row& row : submitters) {
    ASSIGN_OR_RETURN(const std::optional<QueuedJob> job,
                     OldestJob(session, worker, row[0].bytes, now));
    if (job) return job;
  }
  return std::nullopt;
}

// Empty if the worker holds another job, and either of the two must be alone. Empty too for a
// job whose submission is damaged, which then ends.
absl::StatusOr<std::optional<v1::Job>> LeaseJob(Session& session, const AskingWorker& worker,
                                                const QueuedJob& queued, absl::Time now,
                                                absl::Time until) {
  constexpr char kLease[] =
      "UPDATE jobs SET state = 'leased', attempts = attempts + 1, "
      "worker = $1, card = $2, lease = $3, leased_us = $4, until_us = $5 "
      "WHERE sequence = $6 "
      "AND NOT EXISTS (SELECT 1 FROM jobs AS held "
      "WHERE held.state = 'leased' AND held.worker = $1 AND (held.attempts > 1 OR $7 > 0)) "
      "RETURNING evaluation, digest, thorough, "
      "(SELECT body FROM submissions WHERE submissions.evaluation = jobs.evaluation)";
  const std::string lease = RandomHex(kLeaseBytes);
  const std::vector<Value> values = {
      worker.name, worker.card, lease, Micros(now), Micros(until), queued.sequence, queued.attempts,
  };
  ASSIGN_OR_RETURN(const Rows leased, session.Query(kLease, values));
  if (leased.empty()) return std::nullopt;

  const Row& row = leased[0];
  const std::string& evaluation = row[0].bytes;
  session.Announce(evaluation);

  v1::Job job;
  job.set_lease(lease);
  job.set_problem_digest(row[1].bytes);
  job.set_thorough(row[2].integer != 0);
  if (Decode(row[3], *job.mutable_submission()).ok()) return job;

  // Otherwise it would stay at the head of the queue. The signal makes the worker ask again.
  constexpr char kEnd[] =
      "UPDATE jobs SET state = 'ended', lease = NULL, measurement = $1 WHERE lease = $2";
  RETURN_IF_ERROR(session.Run(kEnd, {Blob{VerdictOnDamage().SerializeAsString()}, lease}));
  session.Announce(kJobsTopic);
  return std::nullopt;
}

// A job that only compiles keeps others from the GPU too, by holding one of the worker's lanes.
int64_t MicrosToCharge(absl::Duration device_time, int64_t held_us) {
  const int64_t device_us = absl::ToInt64Microseconds(device_time);
  const int64_t lane_us = held_us / limits::kLeastWorkerLanes;
  return std::max(device_us, lane_us);
}

}  // namespace

absl::Status Jobs::Register(const v1::RegisterRequest& registration, absl::Time now,
                            const Equipment& equipment) {
  const std::string& worker = registration.worker();
  const v1::Device& device = registration.device();
  const std::string& model = device.name();
  const std::string& card = device.uuid();
  const Blob body{registration.SerializeAsString()};

  return database_.Change(Durability::kLazy, [&](Session& session) -> absl::Status {
    RETURN_IF_ERROR(ReclaimFromLostWorker(session, worker));

    // A GPU that has passed its self-test again is back in service.
    constexpr char kDeleteEarlier[] =
        "DELETE FROM workers WHERE name = $1 OR (card = $2 AND failure <> '')";
    RETURN_IF_ERROR(session.Run(kDeleteEarlier, {worker, card}));

    constexpr char kInsert[] = "INSERT INTO workers VALUES ($1, $2, $3, $4, $5, $6, '', $7, $8)";
    return session.Run(kInsert, {worker, model, card, device.software(), body, Micros(now),
                                 equipment.features, equipment.memory_bytes});
  });
}

absl::StatusOr<std::vector<KnownWorker>> Jobs::Workers() {
  constexpr char kSelect[] = "SELECT registration, seen_us, failure FROM workers ORDER BY name";
  ASSIGN_OR_RETURN(const Rows rows, database_.Read(kSelect));

  std::vector<KnownWorker> workers;
  for (const Row& row : rows) {
    KnownWorker worker{.seen = absl::FromUnixMicros(row[1].integer), .failure = row[2].bytes};
    if (Decode(row[0], worker.registration).ok()) workers.push_back(std::move(worker));
  }
  return workers;
}

absl::StatusOr<std::optional<v1::Job>> Jobs::Lease(const std::string& worker, absl::Time now,
                                                   absl::Time until) {
  std::optional<v1::Job> job;
  RETURN_IF_ERROR(database_.Change(Durability::kLazy, [&](Session& session) -> absl::Status {
    job.reset();

    ASSIGN_OR_RETURN(const AskingWorker asking, LockWorker(session, worker));
    const absl::Duration since_seen = now - absl::FromUnixMicros(asking.seen_us);
    if (absl::AbsDuration(since_seen) > kSeenInterval)
      RETURN_IF_ERROR(MarkSeen(session, worker, now));

    ASSIGN_OR_RETURN(const std::optional<QueuedJob> next, NextJob(session, asking, now));
    if (!next.has_value()) return absl::OkStatus();

    ASSIGN_OR_RETURN(job, LeaseJob(session, asking, *next, now, until));
    return absl::OkStatus();
  }));
  return job;
}

absl::Status Jobs::Renew(const std::string& lease, const std::string& progress, absl::Time now,
                         absl::Time until) {
  constexpr char kRenew[] =
      "UPDATE jobs SET until_us = $1, progress = $2 WHERE lease = $3 "
      "RETURNING evaluation, worker";

  return database_.Change(Durability::kLazy, [&](Session& session) -> absl::Status {
    ASSIGN_OR_RETURN(const Rows held, session.Query(kRenew, {Micros(until), progress, lease}));
    if (held.empty()) return LeaseLost();

    const std::string& evaluation = held[0][0].bytes;
    const std::string& worker = held[0][1].bytes;
    session.Announce(evaluation);
    return MarkSeen(session, worker, now);
  });
}

absl::StatusOr<std::string> Jobs::Finish(const std::string& lease, const v1::Verdict& measurement,
                                         absl::Duration device_time, absl::Time now) {
  constexpr char kEnd[] =
      "UPDATE jobs SET state = 'ended', lease = NULL, measurement = $1 WHERE lease = $2 "
      "RETURNING evaluation, submitter, leased_us";
  constexpr char kDropQueued[] = "DELETE FROM jobs WHERE evaluation = $1 AND state = 'queued'";
  const Blob body{measurement.SerializeAsString()};

  std::string evaluation;
  RETURN_IF_ERROR(database_.Change(Durability::kLazy, [&](Session& session) -> absl::Status {
    ASSIGN_OR_RETURN(const Rows held, session.Query(kEnd, {body, lease}));
    if (held.empty()) return LeaseLost();

    evaluation = held[0][0].bytes;
    const std::string& submitter = held[0][1].bytes;
    const int64_t leased_us = held[0][2].integer;

    // No other card could undo a rejection.
    if (Rejects(measurement.outcome())) RETURN_IF_ERROR(session.Run(kDropQueued, {evaluation}));

    const int64_t charged_us = MicrosToCharge(device_time, Micros(now) - leased_us);
    return ChargeSubmitter(session, submitter, charged_us);
  }));
  return evaluation;
}

absl::Status Jobs::Leave(const std::string& worker, const std::string& failure) {
  constexpr char kFailCard[] =
      "UPDATE workers SET failure = $1 "
      "WHERE name = $2 OR card = (SELECT nullif(card, '') FROM workers WHERE name = $2)";

  return database_.Change(Durability::kLazy, [&](Session& session) -> absl::Status {
    if (failure.empty()) {
      RETURN_IF_ERROR(ReclaimFromStoppedWorker(session, worker));
      return session.Run("DELETE FROM workers WHERE name = $1", {worker});
    }

    RETURN_IF_ERROR(ReclaimFromLostWorker(session, worker));
    return session.Run(kFailCard, {failure, worker});
  });
}

absl::Status Jobs::Forget(const std::string& worker) {
  return database_.Change(Durability::kLazy, [&](Session& session) -> absl::Status {
    RETURN_IF_ERROR(ReclaimFromLostWorker(session, worker));
    return session.Run("DELETE FROM workers WHERE name = $1 AND failure = ''", {worker});
  });
}

absl::Status Jobs::Expire(absl::Time time, absl::Duration lease_time) {
  // A worker that was heard from well after its last renewal was not brought down.
  const int64_t half_lease_us = absl::ToInt64Microseconds(lease_time / 2);
  const std::string worker_lived = absl::StrCat(
      "(SELECT seen_us FROM workers WHERE name = worker) > until_us - ", half_lease_us);
  const std::string strike =
      absl::StrCat("CASE WHEN ", worker_lived, " THEN 0 ELSE ", kStrike, " END");

  return database_.Change(Durability::kLazy, [&](Session& session) -> absl::Status {
    RETURN_IF_ERROR(Reclaim(session, "until_us < $1", Micros(time), {.strikes = strike}));

    // A lease that was last renewed before the clock was set back would last for as much longer.
    constexpr char kShorten[] =
        "UPDATE jobs SET until_us = $1 WHERE state = 'leased' AND until_us > $1 AND leased_us > $2";
    RETURN_IF_ERROR(session.Run(kShorten, {Micros(time + lease_time), Micros(time + lease_time)}));
    return session.Run("DELETE FROM workers WHERE seen_us < $1",
                       {Micros(time - limits::kWorkerKeptTime)});
  });
}

absl::StatusOr<bool> Jobs::AnyQueued() {
  constexpr char kSelect[] = "SELECT 1 FROM jobs WHERE state = 'queued' LIMIT 1";
  ASSIGN_OR_RETURN(const Rows rows, database_.Read(kSelect));
  return !rows.empty();
}

absl::StatusOr<std::map<std::string, int64_t>> Jobs::Count() {
  constexpr char kSelect[] =
      "SELECT (SELECT count(*) FROM jobs WHERE state = 'queued'), "
      "(SELECT count(*) FROM jobs WHERE state = 'leased')";
  ASSIGN_OR_RETURN(const Rows rows, database_.Read(kSelect));

  std::map<std::string, int64_t> counts;
  counts["queued"] = rows[0][0].integer;
  counts["leased"] = rows[0][1].integer;
  return counts;
}

}  // namespace kernseal
