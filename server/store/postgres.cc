// The Database of a fleet: a pool of PostgreSQL connections, and two more that carry signals.

#include <set>
#include <thread>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_split.h"
#include "absl/synchronization/mutex.h"
#include "absl/synchronization/notification.h"
#include "base/crypto.h"
#include "base/limits.h"
#include "server/store/postgres_session.h"

namespace kernseal {
namespace {

// How often the relay's threads look whether they should stop.
constexpr absl::Duration kStopCheckInterval = absl::Milliseconds(100);
constexpr absl::Duration kReconnectDelay = absl::Milliseconds(200);
constexpr size_t kRelayNameBytes = 8;

// Passes signals between servers. NOTIFY holds one lock for the whole database until its
// transaction is on disk, so it is sent afterwards, in a lazy transaction of its own, with all the
// topics that have gathered.
//
// A notification's payload is the name of the relay that sent it and then the topics, with spaces
// between them. Thread-safe. `signals` must outlive it.
class Relay {
 public:
  Relay(std::string connection, Signals& signals)
      : connection_(std::move(connection)),
        signals_(signals),
        sender_([this] { RunUntilStopped(&Relay::Send); }),
        receiver_([this] { RunUntilStopped(&Relay::Receive); }) {}
  ~Relay() { stop_.Notify(); }

  // Raises the topics here at once, and on the other servers soon.
  void Announce(const std::vector<std::string>& topics) {
    for (const std::string& topic : topics) signals_.Raise(topic);

    const absl::MutexLock lock(&mutex_);
    unsent_.insert(topics.begin(), topics.end());
  }

 private:
  // Send or Receive. Each goes on until the relay stops or its session fails.
  using Loop = absl::Status (Relay::*)(PostgresSession&);

  void RunUntilStopped(Loop loop) {
    do {
      ConnectAndRun(loop).IgnoreError();
    } while (!stop_.WaitForNotificationWithTimeout(kReconnectDelay));
  }

  absl::Status ConnectAndRun(Loop loop) {
    ASSIGN_OR_RETURN(const auto session, PostgresSession::Connect(connection_));
    return (this->*loop)(*session);
  }

  absl::Status Send(PostgresSession& session) {
    RETURN_IF_ERROR(session.Script("SET synchronous_commit = off"));

    while (!stop_.HasBeenNotified()) {
      const std::string payload = TakePayload();
      const bool has_topics = payload != name_;
      if (has_topics) RETURN_IF_ERROR(session.Run("SELECT pg_notify('kernseal', $1)", {payload}));
    }
    return absl::OkStatus();
  }

  // Waits a moment for unsent topics, and takes as many as one notification holds.
  std::string TakePayload() {
    const auto any_unsent = [this] { return !unsent_.empty(); };
    const absl::MutexLock lock(&mutex_);
    mutex_.AwaitWithTimeout(absl::Condition(&any_unsent), kStopCheckInterval);

    std::string payload = name_;
    while (any_unsent() && payload.size() < limits::kNotificationBytes) {
      absl::StrAppend(&payload, " ", *unsent_.begin());
      unsent_.erase(unsent_.begin());
    }
    return payload;
  }

  absl::Status Receive(PostgresSession& session) {
    RETURN_IF_ERROR(session.Script("LISTEN kernseal"));

    while (!stop_.HasBeenNotified()) {
      ASSIGN_OR_RETURN(const std::vector<std::string> payloads,
                       session.Notifications(kStopCheckInterval));
      for (const std::string& payload : payloads) RaiseTopicsOf(payload);
    }
    return absl::OkStatus();
  }

  void RaiseTopicsOf(const std::string& payload) {
    const std::vector<std::string> words = absl::StrSplit(payload, ' ');
    // Announce has raised this relay's own topics already.
    if (words[0] == name_) return;

    for (size_t i = 1; i < words.size(); ++i) signals_.Raise(words[i]);
  }

  const std::string connection_;
  const std::string name_ = RandomHex(kRelayNameBytes);
  Signals& signals_;

  absl::Mutex mutex_;
  std::set<std::string> unsent_;  // Guarded by mutex_.

  absl::Notification stop_;
  // The threads come last, so that they start after all that they use, and end before it.
  std::jthread sender_;
  std::jthread receiver_;
};

const char* BeginInPostgres(Durability durability) {
  if (durability == Durability::kSynced) return "BEGIN";
  return "BEGIN; SET LOCAL synchronous_commit = off";
}

class Postgres : public Database {
 public:
  Postgres(const std::string& connection, std::unique_ptr<PostgresSession> first)
      : connection_(connection), relay_(connection, signals()) {
    idle_.push_back(std::move(first));
  }

  absl::StatusOr<Rows> Read(const std::string& sql, const std::vector<Value>& values) override {
    absl::StatusOr<Rows> rows;
    const auto read = [&](Session& session) {
      rows = session.Query(sql, values);
      return rows.status();
    };
    const auto nothing_more = [](Session&) { return absl::OkStatus(); };

    RETURN_IF_ERROR(WithSession(read, nothing_more));
    return rows;
  }

  absl::Status Change(Durability durability, const Work& work) override {
    const auto begin = [&](Session& session) {
      return session.Script(BeginInPostgres(durability));
    };
    const auto finish = [&](Session& session) { return FinishTransaction(session, work); };

    for (int tries = 0; tries < limits::kTransactionTries; ++tries) {
      absl::Status status = WithSession(begin, finish);
      if (!absl::IsAborted(status)) return status;
    }
    return absl::UnavailableError("the store is busy with the same records");
  }

  absl::Status ChangeSchema(const Work& work) override {
    constexpr char kLockSchema[] =
        "SET LOCAL statement_timeout = 0; "
        "SELECT pg_advisory_xact_lock(hashtext('kernseal'))";

    return Change(Durability::kSynced, [&](Session& session) -> absl::Status {
      RETURN_IF_ERROR(session.Script(kLockSchema));
      return work(session);
    });
  }

 private:
  // Runs `work` in a transaction that has begun, and ends it.
  absl::Status FinishTransaction(Session& session, const Work& work) {
    absl::Status status = work(session);
    if (status.ok()) status = session.Script("COMMIT");
    if (!status.ok()) session.Script("ROLLBACK").IgnoreError();

    relay_.Announce(session.TakeTopics());
    return status;
  }

  // Runs `repeatable` and then `rest` on one of the pool's connections. An idle connection may have
  // died unnoticed, and `repeatable` is then run again on a new one. `rest` runs at most once.
  absl::Status WithSession(const Work& repeatable, const Work& rest) {
    if (!ReserveConnection()) return absl::UnavailableError("the store is too busy");
    const absl::Cleanup release = [this] { ReleaseConnection(); };

    std::unique_ptr<PostgresSession> session = TakeIdle();
    absl::Status status;
    if (session != nullptr) status = repeatable(*session);

    if (session == nullptr || absl::IsUnavailable(status)) {
      ASSIGN_OR_RETURN(session, PostgresSession::Connect(connection_));
      status = repeatable(*session);
    }
    if (status.ok()) status = rest(*session);

    const bool reusable = !absl::IsUnavailable(status) && session->connected();
    if (reusable) KeepIdle(std::move(session));
    return status;
  }

  // Gives false if none came free in time.
  bool ReserveConnection() {
    const auto has_room = [this] { return in_use_ < limits::kDatabaseConnections; };
    const absl::MutexLock lock(&mutex_);
    if (!mutex_.AwaitWithTimeout(absl::Condition(&has_room), limits::kConnectionWaitTime))
      return false;

    ++in_use_;
    return true;
  }

  void ReleaseConnection() {
    const absl::MutexLock lock(&mutex_);
    --in_use_;
  }

  // Null if there is none.
  std::unique_ptr<PostgresSession> TakeIdle() {
    const absl::MutexLock lock(&mutex_);
    if (idle_.empty()) return nullptr;

    std::unique_ptr<PostgresSession> session = std::move(idle_.back());
    idle_.pop_back();
    return session;
  }

  void KeepIdle(std::unique_ptr<PostgresSession> session) {
    const absl::MutexLock lock(&mutex_);
    idle_.push_back(std::move(session));
  }

  const std::string connection_;

  absl::Mutex mutex_;  // Guards the next two.
  int in_use_ = 0;
  std::vector<std::unique_ptr<PostgresSession>> idle_;

  Relay relay_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Database>> OpenPostgres(const std::string& connection) {
  ASSIGN_OR_RETURN(std::unique_ptr<PostgresSession> first, PostgresSession::Connect(connection));
  return std::make_unique<Postgres>(connection, std::move(first));
}

}  // namespace kernseal
