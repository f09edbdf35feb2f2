#include "server/store/submitters.h"

namespace kernseal {
namespace {

// A submitter may get this far ahead of their rate.
constexpr absl::Duration kBurstTime = absl::Seconds(5);
constexpr double kMicrosPerSecond = 1e6;

// The queue as one submitter finds it.
struct QueueState {
  // Of all submitters.
  int64_t pending = 0;
  // One who had nothing waiting is taken to have had at least this much GPU time.
  int64_t starting_used_us = 0;
};

// A submitter's row, once a new evaluation is counted in it.
struct Account {
  int64_t pending = 0;
  int64_t due_us = 0;
  int64_t kept_bytes = 0;
};

template <typename... Parts>
absl::Status TryAgainLater(const Parts&... parts) {
  return absl::ResourceExhaustedError(absl::StrCat(parts..., "; try again later"));
}

// One who had nothing waiting starts level with those who are being served, or with the most served
// if nobody is. So idle time is not saved up, and what was used long ago is not held against
// anyone.
absl::StatusOr<QueueState> ReadQueue(Session& session, const std::string& submitter) {
  constexpr char kSelect[] =
      "SELECT (SELECT CAST(sum(pending) AS BIGINT) FROM submitters WHERE pending > 0), "
      "coalesce("
      "(SELECT used_us FROM submitters WHERE name = $1 AND pending > 0), "
      "(SELECT min(used_us) FROM submitters "
      "WHERE name IN (SELECT submitter FROM jobs WHERE state = 'leased')), "
      "(SELECT max(used_us) FROM submitters))";
  ASSIGN_OR_RETURN(const Rows rows, session.Query(kSelect, {submitter}));

  const Row& row = rows[0];
  return QueueState{.pending = row[0].integer, .starting_used_us = row[1].integer};
}

// `interval_us` is the time that one submission takes up at the allowed rate.
absl::StatusOr<Account> AddToAccount(Session& session, const std::string& submitter,
                                     const QueueState& queue, int64_t bytes, int64_t interval_us,
                                     absl::Time now) {
  constexpr char kUpsert[] =
      "INSERT INTO submitters VALUES ($1, 1, $2, $3 + $4, $6) "
      "ON CONFLICT (name) DO UPDATE SET "
      "pending = submitters.pending + 1, "
      "used_us = CASE WHEN submitters.pending = 0 THEN {greatest}(submitters.used_us, $2) "
      "ELSE submitters.used_us END, "
      "due_us = CASE WHEN submitters.due_us > $5 THEN $3 "
      "ELSE {greatest}(submitters.due_us, $3) END + $4, "
      "kept_bytes = submitters.kept_bytes + $6 "
      "RETURNING pending, due_us, kept_bytes";

  // Only a clock that has been set back leaves a later time than this.
  const int64_t latest_due_us = Micros(now + 2 * kBurstTime) + interval_us;
  const std::vector<Value> values = {submitter,   queue.starting_used_us, Micros(now),
                                     interval_us, latest_due_us,          bytes};
  ASSIGN_OR_RETURN(const Rows rows, session.Query(kUpsert, values));

  const Row& row = rows[0];
  return Account{.pending = row[0].integer, .due_us = row[1].integer, .kept_bytes = row[2].integer};
}

}  // namespace

absl::Status AddPending(Session& session, const std::string& submitter, int64_t bytes,
                        const QueueLimits& limits, absl::Time now) {
  ASSIGN_OR_RETURN(const QueueState queue, ReadQueue(session, submitter));
  if (limits.pending > 0 && queue.pending >= limits.pending) {
    return TryAgainLater("the queue is full, with ", limits.pending, " evaluations");
  }

  int64_t interval_us = 0;
  if (limits.rate > 0) interval_us = static_cast<int64_t>(kMicrosPerSecond / limits.rate);

  ASSIGN_OR_RETURN(const Account account,
                   AddToAccount(session, submitter, queue, bytes, interval_us, now));
  if (limits.bytes_each > 0 && account.kept_bytes > limits.bytes_each) {
    return Unmet("the store keeps ", account.kept_bytes - bytes,
                 " bytes of your sources and feedback, and your quota is ", limits.bytes_each,
                 "; the operator can free some with 'kernseal prune'");
  }
  if (limits.pending_each > 0 && account.pending > limits.pending_each) {
    return TryAgainLater("you have ", limits.pending_each,
                         " evaluations waiting, which is the limit");
  }

  // When this submission would have come, had the submitter kept to the rate.
  const int64_t on_time_us = account.due_us - interval_us;
  if (interval_us > 0 && on_time_us > Micros(now + kBurstTime)) {
    return TryAgainLater("the limit is ", limits.rate, " submissions a second");
  }
  return absl::OkStatus();
}

absl::Status AddKeptBytes(Session& session, const std::string& submitter, int64_t bytes) {
  constexpr char kUpdate[] = "UPDATE submitters SET kept_bytes = kept_bytes + $1 WHERE name = $2";
  return session.Run(kUpdate, {bytes, submitter});
}

absl::Status RemovePending(Session& session, const std::string& submitter, int64_t charged_us) {
  constexpr char kUpdate[] =
      "UPDATE submitters SET pending = pending - 1, used_us = used_us + $1 WHERE name = $2";
  return session.Run(kUpdate, {charged_us, submitter});
}

absl::Status ChargeSubmitter(Session& session, const std::string& submitter, int64_t charged_us) {
  constexpr char kUpdate[] = "UPDATE submitters SET used_us = used_us + $1 WHERE name = $2";
  return session.Run(kUpdate, {charged_us, submitter});
}

}  // namespace kernseal
